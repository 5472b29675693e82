// All that one folder of features/ adds to Sepia. docs/architecture.md says how to write one.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/exports/entry.h"
#include "analyzer/reports/entry.h"
#include "collector/analyses/analysis.h"
#include "collector/ledgers/ledger.h"

namespace sepia::features {

struct Feature {
    std::optional<collector::Analysis> analysis;
    collector::OpenLedger ledger = nullptr;  // It runs in that analysis; without one, in every collection.
    std::vector<analyzer::ReportEntry> reports;
    std::vector<analyzer::ExportEntry> exports;
    const collector::Shim* shim = nullptr;  // With one, the ledger runs in whichever analysis preloads it.
};

}  // namespace sepia::features
