// What `collect` prints when it has finished.
#pragma once

#include <map>
#include <span>
#include <string>

#include "analyzer/reports/entry.h"

namespace sepia::analyzer {

// The summary, with those of `reports` that follow the result's analysis. `given` has, by name, the options
// of `collect` that a report may have too.
Report after_collection(const Parts& parts, std::span<const ReportEntry> reports,
                        const std::map<std::string, std::string>& given);

}  // namespace sepia::analyzer
