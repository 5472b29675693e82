// Reads /proc/PID/maps.
#pragma once

#include "collector/records/records.h"

namespace sepia::collector {

// Other lines, and damaged ones, are passed over.
std::vector<MappingRecord> executable_mappings(std::string_view maps);
std::vector<MappingRecord> all_mappings(std::string_view maps);

}  // namespace sepia::collector
