// How much of a profile's CPU time was spinning or overhead: in all, and by row.
#pragma once

#include <map>

#include "analyzer/query/rank_spread.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// Null where that is not known. Text shows them only where they matter.
void add_spin_facts(const RankedProfile& ranked, std::vector<Fact>& facts);

// By group and frame, as in FrameTotal. Empty where there is too little for a column.
std::map<std::pair<FrameId, FrameId>, LostTime> lost_time_by_row(const RankedProfile& ranked);

}  // namespace sepia::analyzer
