// Has the CPU trace only the code of --region, which keeps the trace of a long run small.
#pragma once

#include "collector/target/target.h"
#include "common/elf/image.h"

namespace sepia::collector::pt {

struct AddressFilters {
    std::string text;                     // For PERF_EVENT_IOC_SET_FILTER; empty where there can be none,
    std::string why_not;                  // with the reason.
    std::vector<elf::SharedImage> files;  // The text names them by their descriptors.
};

// With at most that many ranges. Neighbours in a file are joined until they fit.
AddressFilters filters_for(const std::vector<std::string>& regions, const Target& target, uint32_t most);

}  // namespace sepia::collector::pt
