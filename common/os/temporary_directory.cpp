#include "common/os/temporary_directory.h"

#include <cstdlib>
#include <filesystem>

#include "common/os/error.h"

namespace sepia::os {

TemporaryDirectory::TemporaryDirectory() {
    const char* configured = std::getenv("TMPDIR");
    const std::string parent = configured != nullptr && *configured != '\0' ? configured : "/tmp";
    path_ = parent + "/sepia-XXXXXX";
    if (::mkdtemp(path_.data()) == nullptr) {
        throw_errno("cannot make a temporary directory in " + parent + " (set TMPDIR to use another)");
    }
}

TemporaryDirectory::~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

}  // namespace sepia::os
