// A part as bytes, from the collector's process to the screen's. Both are the same program, so this is no
// format.
#pragma once

#include <string>
#include <string_view>

#include "common/result/part.h"

namespace sepia::terminal {

// Of all that part_in_memory.h keeps.
std::string bytes_of(const result::Part& part);

// Throws Error where they end too soon.
result::Part part_from(std::string_view bytes);

}  // namespace sepia::terminal
