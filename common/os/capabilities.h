// The privileges of this process.
#pragma once

#include <linux/capability.h>

#ifndef CAP_PERFMON  // Since Linux 5.8.
#define CAP_PERFMON 38
#endif

namespace sepia::os {

// Whether a CAP_* of <linux/capability.h> holds for the whole machine, not just within a user namespace.
bool has_capability(int capability);

}  // namespace sepia::os
