// LeakSanitizer, which AddressSanitizer includes, traces its own process at the exit. It makes the program
// fail if another tracer holds a thread at that moment.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "collector/records/records.h"

namespace sepia::collector::timer {

bool is_built_with_leak_checker(const std::string& program);

class LeakCheckers {
public:
    // Ask before each stop, since the process may have run another program since the last.
    bool runs_in(uint32_t pid);

    // For one that was preloaded.
    void see_mappings(uint32_t pid, const std::vector<MappingRecord>& mappings);

private:
    struct Program {
        ino_t inode = 0;
        bool has_checker = false;
    };
    std::map<uint32_t, Program> programs_;
};

}  // namespace sepia::collector::timer
