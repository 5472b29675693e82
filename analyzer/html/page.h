// `report html`: one file that needs no network. The script and the style are in page/.
#pragma once

#include "analyzer/reports/entry.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

struct PageOptions {
    Ordering ordering;
    FileSearch search;
    bool omits_source = false;
    uint64_t most_samples = 1'500'000;
    Perfmon perfmon;

    void declare(Options& options);
};

// Throws Error for an unknown event.
std::string html_page(const Parts& parts, const Request& request, const std::vector<ReportEntry>& reports,
                      const PageOptions& own);

}  // namespace sepia::analyzer
