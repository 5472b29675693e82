#include "cli/commands/entries.h"

#include "analyzer/built_in.h"

namespace sepia::cli {

std::vector<collector::Analysis> analysis_entries() {
    const auto built_in = collector::analyses();
    return {built_in.begin(), built_in.end()};
}

std::vector<analyzer::ReportEntry> report_entries() {
    return analyzer::built_in_reports();
}

std::vector<analyzer::ExportEntry> export_entries() {
    return analyzer::built_in_exports();
}

}  // namespace sepia::cli
