#include "features/branches/branches.h"

namespace sepia::features {

Feature branches() {
    return {};
}

}  // namespace sepia::features
