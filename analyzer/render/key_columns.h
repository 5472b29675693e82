// The columns of a table that say what each row is of: its function, module, thread and so on.
#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/query/profile.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// The columns that name a row, by the query's keys, and one row's cells for them. In a tree, text has one
// column for all keys, beside the module.
enum class Layout : uint8_t { flat, tree };
void add_key_columns(const Query& query, Layout layout, std::vector<Column>& columns);
void add_key_cells(const Profile& profile, Layout layout, FrameId group, FrameId frame,
                   std::vector<Value>& cells);

}  // namespace sepia::analyzer
