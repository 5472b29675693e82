// What stands in for /proc and this machine's files where the records come from another time or machine.
#pragma once

#include "collector/records/records.h"
#include "collector/tracking/code_module.h"

namespace sepia::collector {

// Whoever is given one of these looks at no living process, whatever its pid.
class RecordedCode {
public:
    virtual ~RecordedCode() = default;

    // Null for code that is in no ELF file.
    virtual SharedModule module_for(const MappingRecord& mapping) = 0;

    // `dump` is the mapping of the process's jitdump file, or null.
    virtual SharedModule new_jit_module(uint32_t pid, const MappingRecord* dump) = 0;

    virtual SharedModule kernel() = 0;

    // Empty where it is not known.
    virtual std::string cgroup_of(uint32_t pid) = 0;
};

}  // namespace sepia::collector
