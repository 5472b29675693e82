#include "tests/support/paths.h"

namespace sepia::test {

std::string source_directory() {
    return SEPIA_SOURCE_DIR;
}

std::string build_directory() {
    return SEPIA_BUILD_DIR;
}

std::string shared_data_directory() {
    return source_directory() + "/../shared/data";
}

}  // namespace sepia::test
