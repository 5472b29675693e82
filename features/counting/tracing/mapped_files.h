// Tells what a file that a traced process has mapped means to the counting run.
#pragma once

#include <map>
#include <tuple>

#include "collector/records/records.h"
#include "features/counting/moving/plan.h"

namespace sepia::counting {

struct MappedFile {
    const PlannedModule* planned = nullptr;
    bool is_as_planned = false;  // Otherwise it only has that module's path.
    bool sets_counter_register = false;
    uint64_t loader_hook = 0;  // What a dynamic loader calls for debuggers, after each change.
    GElf_Phdr code{};

    // What the process adds to the file's addresses, if that is the private mapping of its code.
    std::optional<uint64_t> bias_in(const collector::MappingRecord& mapping) const;
};

class MappedFiles {
public:
    explicit MappedFiles(const CountingPlan& plan) : plan_(plan) {}

    const MappedFile& find(pid_t tid, const collector::MappingRecord& mapping);

    // Whether the program that the thread has just started traces others or itself, which only one may do.
    bool is_a_tracer(pid_t tid);

private:
    using Identity = std::tuple<uint64_t, uint64_t, Nanoseconds, std::string>;

    MappedFile study(const elf::SharedImage& image, const std::string& path) const;

    const CountingPlan& plan_;
    std::map<Identity, MappedFile> files_;
    std::map<Identity, bool> tracers_;
};

}  // namespace sepia::counting
