// Which functions `report source` and `report asm` list.
#pragma once

#include <vector>

#include "analyzer/reports/annotated.h"

namespace sepia::analyzer {

// The matches, hottest first, and then the bodies of their OpenMP constructs. Throws Error where none
// matches.
std::vector<uint32_t> choose_functions(const Profile& profile, const Request& request, const CodeOptions& own,
                                       Notes& notes);

}  // namespace sepia::analyzer
