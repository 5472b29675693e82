// Opens files as a target sees them, which may be from inside a container.
#pragma once

#include <string>

#include "common/os/descriptor.h"

namespace sepia::symbols {

// `root` is the target's root directory, or null for our own. Empty, with errno set, on failure.
os::Descriptor open_in_root(const os::Descriptor* root, const std::string& path, int flags);

}  // namespace sepia::symbols
