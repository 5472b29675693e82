// Notices the programs that the kernel will not let us follow.
#pragma once

#include <fmt/format.h>

#include <set>
#include <unordered_map>

#include "collector/records/records.h"

namespace sepia::collector::perf {

// At an exec that gains privileges the kernel removes our events. That looks like an exit before any mapping.
class ClosedPrograms {
public:
    // In order of time.
    void apply(const TaskRecord& record, Notes& notes) {
        if (const auto* exec = std::get_if<ExecRecord>(&record.change)) {
            unmapped_[record.pid] = exec->name;
            return;
        }
        const auto program = unmapped_.extract(record.pid);
        if (!program || !std::holds_alternative<ExitRecord>(record.change)) return;
        if (named_.size() == kMostNamed || !named_.insert(program.mapped()).second) return;
        notes.push_back(
            fmt::format("{} was not sampled, nor what it started: it is setuid, setgid or unreadable. "
                        "Profile a copy without those bits, or run the collector as its owner.",
                        program.mapped()));
    }

private:
    static constexpr size_t kMostNamed = 5;

    std::unordered_map<uint32_t, std::string> unmapped_;  // By pid.
    std::set<std::string> named_;
};

}  // namespace sepia::collector::perf
