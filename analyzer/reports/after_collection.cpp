#include "analyzer/reports/after_collection.h"

#include <algorithm>

#include "analyzer/query/event_choice.h"
#include "analyzer/reports/advice.h"
#include "analyzer/reports/hw_events.h"
#include "analyzer/reports/summary.h"

namespace sepia::analyzer {
namespace {

void join_summary(const std::vector<Section>& more, Joining joining, std::vector<Section>& summary) {
    if (joining == Joining::in_place_of_hottest)
        std::erase_if(summary, [](const Section& section) { return section.role == Role::hottest; });
    if (joining == Joining::at_end) {
        for (Section& section : summary) section.table.reset();
        summary.insert(summary.end(), more.begin(), more.end());
    } else if (!more.empty()) {
        summary.insert(summary.begin() + 1, more.begin() + 1, more.end());
    }
}

}  // namespace

Report after_collection(const Parts& parts, std::span<const ReportEntry> reports,
                        const std::map<std::string, std::string>& given) {
    std::string analysis;
    bool sampled = false;
    parts.for_each([&](const result::Part& part) {
        analysis = part.run.analysis;
        sampled = std::any_of(part.events.begin(), part.events.end(), is_sampled);
    });

    // A table that is replaced leaves no word on which event it chose.
    const bool replaces_hottest = std::ranges::any_of(reports, [&analysis](const ReportEntry& entry) {
        return entry.follows != nullptr && entry.follows == analysis &&
               entry.joining == Joining::in_place_of_hottest;
    });
    Report report = sampled ? summary_report(parts, {.query = {.every_event = replaces_hottest}}, {})
                            : hw_events_report(parts, {});
    for (const ReportEntry& entry : reports) {
        if (entry.follows == nullptr || entry.follows != analysis) continue;
        Options options;
        const ReportMaker::Function make = entry.make.bind(options);
        for (const auto& [name, value] : given) options.set(name, value);
        std::vector<Section> sections = make(parts, {}).sections;
        if (!sections.empty() && sections.size() - 1 > entry.joined_sections)
            sections.resize(1 + entry.joined_sections);
        join_summary(sections, entry.joining, report.sections);
    }
    if (sampled) add_top_advice(parts, {}, reports, report);
    return report;
}

}  // namespace sepia::analyzer
