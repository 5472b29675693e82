// `sepia diff` as text, CSV and JSON.
#pragma once

#include <optional>

#include "analyzer/diff/comparison.h"
#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

struct DiffRequest : Request {
    Order order = Order::self;
    bool by_path = false;  // The main table is of call paths.
    std::optional<double> fail_above;
};

// The report refers to `comparison`.
Report diff_report(const ComparedRuns& runs, const Comparison& comparison, const DiffRequest& request);

}  // namespace sepia::analyzer
