// Energy over time: its ledger, which runs in every collection, and `report energy`.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature energy();

}  // namespace sepia::features
