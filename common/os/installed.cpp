#include "common/os/installed.h"

#include <unistd.h>

#include <filesystem>

#include "common/os/error.h"

namespace sepia::os {

std::string installed_library(std::string_view name) {
    std::error_code ignored;
    const auto prefix = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
    std::string path = prefix / "lib/sepia" / name;
    if (::access(path.c_str(), R_OK) != 0) throw_errno("cannot read " + path);
    return path;
}

}  // namespace sepia::os
