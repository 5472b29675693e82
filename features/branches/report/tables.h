// The tables of `report branches`. Each has all its rows, the most important first.
#pragma once

#include "analyzer/render/report.h"
#include "features/branches/report/sites.h"

namespace sepia::analyzer::branch_records {

// Of single branches.
Table branch_table(const Sums& sums, const Sites& sites);
Table line_table(const Sums& sums, const Sites& sites, bool only_mispredicted);
Table target_table(const Sums& sums, const Sites& sites, bool is_abridged);

// Of the code between them.
Table path_table(const Sums& sums);
Table block_table(const Sums& sums, bool only_timed);
Table loop_table(const Parts& parts, const Sums& sums, const ListingOptions& options, size_t most_functions);

// Every table starts with these: count, and percent of `whole`. It ends with those of its place.
std::vector<Column> between_count_and_place(const std::vector<Column>& own);
Row between_count_and_place(uint64_t count, double percent, const std::vector<Value>& own, const Sums& sums,
                            const Place& place);

std::string hex_address(uint64_t address);

}  // namespace sepia::analyzer::branch_records
