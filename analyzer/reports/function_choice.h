// Which functions `report source`, `report asm` and `report callers` are about.
#pragma once

#include <vector>

#include "analyzer/reports/annotated.h"

namespace sepia::analyzer {

// The matches, hottest first, and then the bodies of their OpenMP constructs. Throws Error where none
// matches.
std::vector<uint32_t> choose_functions(const Profile& profile, const Request& request, const CodeOptions& own,
                                       Notes& notes);

// One function, in each module that has it; or all that a glob matches. None where the profile is empty.
// Throws Error where the name fits none, or several.
std::vector<uint32_t> choose_one_function(const Profile& profile, const std::string& pattern);

}  // namespace sepia::analyzer
