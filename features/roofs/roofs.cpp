#include "features/roofs/roofs.h"

namespace sepia::features {

std::vector<result::Roof> machine_roofs(const cache::Cache& /*cache*/,
                                        const std::function<void()>& /*announce*/) {
    return {};
}

}  // namespace sepia::features
