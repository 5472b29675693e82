// Follows forks, execs and exits through /proc, for a backend that does not see them.
#pragma once

#include <map>

#include "collector/records/process_records.h"

namespace sepia::collector {

class FamilyPoll {
public:
    // What the roots run now is known already.
    FamilyPoll(const std::vector<uint32_t>& roots, ArgumentPolicy policy);

    // Adds what has changed since the last look. Returns whether anything has.
    bool look(ProcessRecords& records);

private:
    struct Member {
        uint64_t started = 0;  // Tells it from a later process with its id.
        uint64_t image = 0;    // Changes with each exec.
    };

    // False where it has ended.
    bool update(uint32_t pid, Member& member, ProcessRecords& records) const;
    void add_children(uint32_t parent, ProcessRecords& records, std::vector<uint32_t>& pending);

    ArgumentPolicy policy_;
    std::map<uint32_t, Member> members_;
    std::string newest_task_;
    bool had_news_ = true;
    Nanoseconds last_look_ = os::now();
};

// Those of its first 64 threads.
std::vector<uint32_t> children_of(uint32_t pid, const std::vector<uint32_t>& threads);

}  // namespace sepia::collector
