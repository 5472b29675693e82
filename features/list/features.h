// The table of features.
#pragma once

#include <vector>

#include "features/feature.h"

namespace sepia::features {

std::vector<Feature> all();

std::vector<collector::OpenLedger> ledgers_of(const collector::Analysis& analysis,
                                              const std::vector<Feature>& features = all(),
                                              const collector::Plan& plan = {});

}  // namespace sepia::features
