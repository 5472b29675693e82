// What the reports of an MPI job share: its balance in words, and the columns of a spread over ranks.
#pragma once

#include "analyzer/query/rank_spread.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// Nothing for an ordinary result.
void add_rank_facts(const RankedProfile& ranked, std::vector<Fact>& facts);

// The least, mean and most of any rank, and which rank has the most.
void add_spread_columns(const Series& series, std::vector<Column>& columns);
void add_spread_cells(const RankedProfile& ranked, const Spread& spread, std::vector<Value>& cells);

}  // namespace sepia::analyzer
