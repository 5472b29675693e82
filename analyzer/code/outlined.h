// A compiler moves the body of an OpenMP construct into a function of its own. This finds whose it was.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

// "f" for "f._omp_fn.0" and "f.omp_outlined". Empty for any other function, and where the name does not tell.
std::string_view outlined_from(std::string_view name);

// Appends the bodies that were moved out of `functions`, which index the profile's.
void add_outlined_bodies(const Profile& profile, std::vector<uint32_t>& functions);

}  // namespace sepia::analyzer
