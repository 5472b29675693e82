// The privileges of this process.
#pragma once

namespace sepia::os {

// Whether a CAP_* of <linux/capability.h> holds for the whole machine, not just within a user namespace.
bool has_capability(int capability);

}  // namespace sepia::os
