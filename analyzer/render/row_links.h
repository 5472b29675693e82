// Where a row of a report's table leads in a browser. The keys of its columns, as JSON has them, decide.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/query/query.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

struct RowLinks {
    // From start_seconds, with seconds, elapsed_seconds or lifetime_seconds. Timed from the origin.
    std::optional<TimeRange> time;
    // Whose row of the timeline that is. A column of such a key needs no title.
    std::optional<uint64_t> rank, pid, tid;
    std::string function;
    std::vector<std::string> stack;  // The outermost first.
};

RowLinks links_of(const Table& table, const Row& row);

}  // namespace sepia::analyzer
