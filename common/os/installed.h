// Finds the files that were built or installed beside the running program.
#pragma once

#include <string>
#include <string_view>

namespace sepia::os {

// PREFIX/lib/sepia/NAME, for the program PREFIX/bin/sepia. Throws Error where it cannot be read.
std::string installed_library(std::string_view name);

}  // namespace sepia::os
