// On a real-time kernel the driver knows a file's path only within its file system.
#pragma once

#include "collector/records/records.h"

namespace sepia::collector::driver {

// The path at which this process sees that file; the path as given, if it sees none.
std::string mounted_path(const MappingRecord& mapping);

}  // namespace sepia::collector::driver
