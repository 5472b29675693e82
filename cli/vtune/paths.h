// The directories that a VTune command line names.
#pragma once

#include "cli/vtune/invocation.h"

namespace sepia::cli::vtune {

// Where a new result goes: in a pattern such as r@@@{at}, the number is one above the highest in use. Empty
// where the choice is Sepia's.
std::string new_result(const Invocation& invocation, const std::string& suffix);

// The results to read: a pattern stands for the highest in use. One empty name where the choice is Sepia's.
std::vector<std::string> existing_results(const Invocation& invocation);

// The values of -search-dir or -source-search-dir, without the "sym:rp=" of older versions.
std::vector<std::string> search_directories(const Invocation& invocation, std::string_view flag);

}  // namespace sepia::cli::vtune
