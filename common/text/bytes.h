// An amount of memory as text.
#pragma once

#include <string>

namespace sepia::text {

// "512 B", "1.5 KiB", "300.0 MiB"
std::string format_bytes(double bytes);

}  // namespace sepia::text
