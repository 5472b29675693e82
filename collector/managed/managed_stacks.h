// The stage that gives Java and JavaScript their frames. It finds a runtime among a process's libraries, and
// lets it take part in unwinding.
#pragma once

#include <set>

#include "collector/managed/runtime/exports.h"
#include "collector/managed/runtime/runtime.h"
#include "collector/managed/v8/layout.h"
#include "collector/tracking/task_table.h"

namespace sepia::collector {

struct ManagedSettings {
    bool is_on = false;
    std::string java_options;  // What was added to those of a launched program.
};

class ManagedStacks {
public:
    ManagedStacks(ManagedSettings settings, result::StackMode mode, ScriptPlaces& places)
        : settings_(std::move(settings)), mode_(mode), places_(places) {}

    // Before a stack of that time is unwound. False where the process has no such runtime.
    bool begin(TrackedProcess& process, Nanoseconds time);

    // After it: the runtime's frames among the native `frames`, with those of `others`, such as Python's.
    // They hold until the next call.
    std::span<const ScriptFrame> end(TrackedProcess& process, std::span<const RuntimeAddress> frames,
                                     std::span<const ScriptFrame> others);

    // Finds a runtime as soon as its library is mapped.
    bool has_runtime(TrackedProcess& process);

    Notes take_notes() { return std::exchange(notes_, {}); }

private:
    // What one file says of the runtime in it.
    struct Library {
        std::weak_ptr<CodeModule> module;
        std::shared_ptr<const managed::Exports> jvm;
        std::shared_ptr<const managed::v8::Layout> v8;
        std::string problem;
    };

    const Library& study(const SharedModule& module);
    std::shared_ptr<managed::Runtime> find_runtime(TrackedProcess& process);
    void tell(const TrackedProcess& process, const std::string& problem, const std::string& fix);

    ManagedSettings settings_;
    result::StackMode mode_;
    ScriptPlaces& places_;
    std::map<const CodeModule*, Library> libraries_;
    std::set<std::string, std::less<>> told_;
    Notes notes_;
    std::vector<ScriptFrame> merged_;
};

}  // namespace sepia::collector
