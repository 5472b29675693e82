// Tells the part of a killed collector from that of a running one. Both are in the state "collecting".
#pragma once

#include <string>

namespace sepia::finalize {

// May wait for a second and a half, to see whether a writer that it cannot see commits again.
bool is_being_written(const std::string& path);

}  // namespace sepia::finalize
