#include "analyzer/reports/after_collection.h"

#include <algorithm>

#include "analyzer/query/event_choice.h"
#include "analyzer/reports/hw_events.h"
#include "analyzer/reports/memory.h"
#include "analyzer/reports/summary.h"
#include "analyzer/reports/threading.h"
#include "analyzer/reports/uarch.h"

namespace sepia::analyzer {

void print_after_collection(const std::string& result, const std::string& perfmon_directory, int descriptor) {
    const Parts parts(result);
    std::string analysis;
    bool sampled = false;
    parts.for_each([&](const result::Part& part) {
        analysis = part.run.analysis;
        sampled = std::any_of(part.events.begin(), part.events.end(), is_sampled);
    });

    const Request request{.perfmon_directory = perfmon_directory};
    Report report = sampled ? summary_report(parts, request) : hw_events_report(parts, request);
    const auto append = [&report](const Report& more) {
        // Its own table takes the place of the summary's hottest functions.
        for (Section& section : report.sections) section.table.reset();
        report.sections.insert(report.sections.end(), more.sections.begin(), more.sections.end());
    };
    if (analysis == "uarch-exploration") append(uarch_report(parts, request));
    if (analysis == "memory-access") append(memory_report(parts, request));
    if (analysis == "threading") {
        // The summary has its first section already, and ends with what to run next.
        const std::vector<Section> tables = threading_report(parts, request).sections;
        report.sections.insert(report.sections.begin() + 1, tables.begin() + 1, tables.end());
    }
    Output output(descriptor);
    render(report, Format::text, output);
}

}  // namespace sepia::analyzer
