// How far apart an event's samples are.
#pragma once

#include "collector/analyses/analysis.h"

namespace sepia::collector {

// Removes ":period=N" from an event's name, and returns the options with that period.
AnalysisOptions take_own_period(std::string& event, AnalysisOptions options);

}  // namespace sepia::collector
