// Finds what a mistyped name was probably meant to be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sepia::text {

// Up to `limit` candidates that are a few edits from `typed` or contain it, in any letter case; best first.
std::vector<std::string> nearest(std::string_view typed, const std::vector<std::string>& candidates,
                                 size_t limit = 3);

// "unknown KIND 'TYPED'. Did you mean 'X'?", or with the whole list where nothing is near.
std::string unknown_name(std::string_view kind, std::string_view typed,
                         const std::vector<std::string>& known);

}  // namespace sepia::text
