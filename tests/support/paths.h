// Where tests find their inputs and put their files.
#pragma once

#include <string>

#include "common/os/temporary_directory.h"

namespace sepia::test {

std::string source_directory();
std::string build_directory();

// The public test data beside the checkout. A test that needs it skips where it is absent.
std::string shared_data_directory();

}  // namespace sepia::test
