// Finds the functions into which the compiler has inlined a given one.
#pragma once

#include <functional>
#include <set>

#include "common/symbols/dwarf/dwarf_file.h"
#include "common/symbols/function.h"

namespace sepia::symbols {

// The names of those that hold a function for which `is_wanted` is true, and are not such a one themselves.
// Only functions whose own name starts with `identifier` are asked about. In a huge file it stops early.
std::set<std::string> hosts_of_inlined(const DwarfFile& file, std::string_view identifier,
                                       const std::function<bool(const Function&)>& is_wanted);

}  // namespace sepia::symbols
