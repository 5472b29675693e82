#include "features/openmp/openmp_shim.h"

namespace sepia::features {

const collector::Shim kOpenMpShim{
    .name = "openmp", .capacity = {.total_bytes = 16 << 20, .has_doorbell = true}, .follows_a_runtime = true};

}  // namespace sepia::features
