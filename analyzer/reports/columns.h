// What the reports of a profile share: the heading, and the columns of weights.
#pragma once

#include <string>
#include <vector>

#include "analyzer/query/profile.h"
#include "analyzer/render/key_columns.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// Says what was weighed and selected, with the profile's warnings.
Section heading(const std::string& title, const Parts& parts, const Profile& profile);

// Says what the filters and the time range kept, if there are any.
void add_filter_fact(const Profile& profile, std::vector<Fact>& facts);

// Says where time in system code went, unless it stays there.
void add_charging_fact(const Parts& parts, std::vector<Fact>& facts);

// KEY_seconds, KEY_bytes or KEY_count.
Column weight_column(const Series& series, const std::string& key, const std::string& title);
Value weight_value(const Series& series, uint64_t weight);

// KEY_percent of what was selected, and the weight itself.
void add_weight_columns(const Series& series, const std::string& key, const std::string& title,
                        std::vector<Column>& columns);
void add_weight_cells(const Series& series, uint64_t weight, std::vector<Value>& cells);

// "12 more rows, with 3.0% of the total, are left out. ..."
Note left_out_note(uint64_t count, const std::string& noun, uint64_t weight, const Series& series);

}  // namespace sepia::analyzer
