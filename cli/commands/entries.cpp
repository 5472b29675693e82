#include "cli/commands/entries.h"

#include "analyzer/built_in.h"
#include "analyzer/reports/advice.h"
#include "features/list/features.h"

namespace sepia::cli {
namespace {

template <class Entry>
std::vector<Entry> with_features(std::vector<Entry> entries, std::vector<Entry> features::Feature::*more) {
    for (const features::Feature& feature : features::all())
        entries.insert(entries.end(), (feature.*more).begin(), (feature.*more).end());
    return entries;
}

}  // namespace

std::vector<collector::Analysis> analysis_entries() {
    const auto built_in = collector::analyses();
    std::vector<collector::Analysis> entries(built_in.begin(), built_in.end());
    for (const features::Feature& feature : features::all()) {
        if (feature.analysis) entries.push_back(*feature.analysis);
    }
    return entries;
}

std::vector<analyzer::ReportEntry> report_entries() {
    return connect_advice(with_features(analyzer::built_in_reports(), &features::Feature::reports));
}

std::vector<analyzer::ExportEntry> export_entries() {
    return with_features(analyzer::built_in_exports(), &features::Feature::exports);
}

}  // namespace sepia::cli
