// What instrumented targets have said of their threads and their generated code, and is still true.
#pragma once

#include <optional>
#include <unordered_map>

#include "collector/records/records.h"
#include "common/symbols/jit_code.h"

namespace sepia::collector {

// What a task record brings to an end.
struct Ending {
    bool thread = false;
    bool program = false;  // With all its threads: by the last one's exit, or by an exec.
};

// It goes by ids alone, since a backend may not have seen the thread yet.
class Announcements {
public:
    void apply(const TaskRecord& record, Ending ending);

    // The timer backend reports an exec only with the first sample after it, when the new program may have
    // announced itself already. That exec must not end it.
    bool is_late_news(uint32_t pid, const ExecRecord& exec) const;
    void note_sample(uint32_t pid) {
        if (processes_.empty()) return;
        if (const auto process = processes_.find(pid); process != processes_.end())
            process->second.unsampled_program.reset();
    }

    // These two are null where the target said nothing.
    const std::string* name_of(uint32_t tid) const;
    symbols::SharedJitEntry code_at(uint32_t pid, RuntimeAddress address) const;

private:
    struct Thread {
        uint32_t pid = 0;
        std::string name;
    };
    struct Process {
        symbols::JitCode code;
        // Its name, from its first contact to its first sample.
        std::optional<std::string> unsampled_program;
    };

    std::unordered_map<uint32_t, Thread> threads_;
    std::unordered_map<uint32_t, Process> processes_;
    uint64_t code_serial_ = 0;
};

}  // namespace sepia::collector
