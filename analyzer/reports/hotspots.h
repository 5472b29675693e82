// `report hotspots`: a flat table of where the samples were taken.
#pragma once

#include "analyzer/query/rank_spread.h"
#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

Report hotspots_report(const Parts& parts, const Request& request, const Ordering& ordering);

// The table, and a note on the rows beyond the limit.
Section hotspots_section(const RankedProfile& ranked, const Request& request, Order order,
                         uint64_t text_limit);

// The request's query, by function if it has no keys.
Query hotspots_query(const Request& request);

}  // namespace sepia::analyzer
