// The tables of `report uarch`.
#pragma once

#include <vector>

#include "analyzer/metrics/core_metrics.h"
#include "analyzer/reports/request.h"

namespace sepia::analyzer {

// The whole selection, or one row of it, on one core type.
struct Scope {
    const CoreMetrics* core = nullptr;
    const TalliedRow* row = nullptr;  // Null for the whole.
    std::optional<double> cycles_percent;
    Breakdown breakdown;
};

// A row for each node of each scope's tree, with the scope's keys if it has any.
Table tree_table(const std::vector<Scope>& scopes, const std::vector<Column>& key_columns,
                 const Request& request);

// The metrics beside the tree.
Table metrics_table(const std::vector<Scope>& scopes, const Request& request);

// A row for each scope, with level 1 across.
Table breakdown_table(const std::vector<Scope>& scopes, const std::vector<Column>& key_columns,
                      const Request& request);

// Whether a metric beside the tree is worth a row.
bool is_shown(const Scope& scope, size_t metric);

}  // namespace sepia::analyzer
