// What `collect` prints when it has finished.
#pragma once

#include <string>

namespace sepia::analyzer {

// The summary, and then the report that the result's analysis was made for.
void print_after_collection(const std::string& result, const std::string& perfmon_directory, int descriptor);

}  // namespace sepia::analyzer
