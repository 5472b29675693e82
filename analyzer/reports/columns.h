// What the reports of a profile share: the heading, and the columns of keys and of weights.
#pragma once

#include <string>
#include <vector>

#include "analyzer/query/profile.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// Says what was weighed and selected, with the profile's warnings.
Section heading(const std::string& title, const Parts& parts, const Profile& profile);

// Says what the filters and the time range kept, if there are any.
void add_filter_fact(const Profile& profile, std::vector<Fact>& facts);

// The columns that name a row, by the query's keys, and one row's cells for them. In a tree, text has one
// column for all keys, beside the module.
enum class Layout : uint8_t { flat, tree };
void add_key_columns(const Query& query, Layout layout, std::vector<Column>& columns);
void add_key_cells(const Profile& profile, Layout layout, FrameId group, FrameId frame,
                   std::vector<Value>& cells);

// KEY_seconds or KEY_count.
Column weight_column(const Series& series, const std::string& key, const std::string& title);
Value weight_value(const Series& series, uint64_t weight);

// KEY_percent of what was selected, and KEY_seconds or KEY_count.
void add_weight_columns(const Series& series, const std::string& key, const std::string& title,
                        std::vector<Column>& columns);
void add_weight_cells(const Series& series, uint64_t weight, std::vector<Value>& cells);

// "12 more rows, with 3.0% of the total, are left out. ..."
Note left_out_note(uint64_t count, const std::string& noun, uint64_t weight, const Series& series);

}  // namespace sepia::analyzer
