// A whole feature in one folder, as a model: an analysis, a stored table, its ledger and its report. Nothing
// outside this folder knows of it.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature lifetimes();

}  // namespace sepia::features
