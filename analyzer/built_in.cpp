#include "analyzer/built_in.h"

#include "analyzer/exports/callgrind.h"
#include "analyzer/exports/folded.h"
#include "analyzer/exports/pprof.h"
#include "analyzer/exports/sql.h"
#include "analyzer/exports/svg.h"
#include "analyzer/exports/trace.h"
#include "analyzer/html/page.h"
#include "analyzer/reports/asm.h"
#include "analyzer/reports/built_in_findings.h"
#include "analyzer/reports/callers.h"
#include "analyzer/reports/callstacks.h"
#include "analyzer/reports/hotspots.h"
#include "analyzer/reports/hw_events.h"
#include "analyzer/reports/memory.h"
#include "analyzer/reports/ranks.h"
#include "analyzer/reports/source.h"
#include "analyzer/reports/summary.h"
#include "analyzer/reports/threading.h"
#include "analyzer/reports/trees.h"
#include "analyzer/reports/uarch.h"
#include "analyzer/reports/views.h"

namespace sepia::analyzer {

std::vector<ReportEntry> built_in_reports() {
    return {
        {"summary", "What ran, its hottest functions, and how far to trust them", summary_report},
        {"hotspots", "The functions that took the most time", hotspots_report},
        {"callstacks", "The heaviest whole stacks", callstacks_report},
        {"top-down", "The call tree, from its roots", top_down_report},
        {"bottom-up", "The hot functions, each with its callers", bottom_up_report},
        {"callers", "Who calls one function, from which lines, and what it calls", callers_report},
        {"source", "A function's source lines, each with its time", source_report},
        {.name = "asm",
         .purpose = "A function's instructions and loops, each with its time",
         .make = asm_report,
         .frames = FrameView::native},
        {.name = "html", .purpose = "All of these in one file, for a browser", .make_page = html_page},
        {.name = "threading",
         .purpose = "Running and waiting by thread, the top waits, and contended locks",
         .make = threading_report,
         .follows = "threading",
         .joining = Joining::after_overview,
         .browsing = {.title = "Threading", .applies = has_waits},
         .findings = threading_findings},
        {.name = "ranks",
         .purpose = "Computing and MPI time by rank, and the imbalance",
         .make = ranks_report,
         .browsing = {.title = "Ranks",
                      .applies = [](const Parts& parts) { return parts.has_ranks(); },
                      .follows_weight = true}},
        {"hw-events", "Counts of events, in all and by function, module, thread or CPU", hw_events_report},
        {.name = "uarch",
         .purpose = "Why the code is slow: the top-down breakdown, and what to try",
         .make = uarch_report,
         .follows = "uarch-exploration",
         .findings = uarch_findings},
        {.name = "memory",
         .purpose = "Load latency and data source, and contended cache lines",
         .make = memory_report,
         .follows = "memory-access",
         .findings = memory_findings},
    };
}

std::vector<ExportEntry> built_in_exports() {
    const auto folded = [](const Parts&, const Profile& profile, Output& output) {
        write_folded(profile, output);
    };
    return {
        {"folded", "A line a stack, for flame graph tools", +folded, folded_query},
        {"svg", "A flame graph, which zooms and searches in a browser", write_svg, svg_query},
        {.name = "pprof",
         .purpose = "For Go's pprof, and what reads its files",
         .write = write_pprof,
         .is_binary = true},
        {"callgrind", "For KCachegrind and callgrind_annotate", write_callgrind, callgrind_query},
        {.name = "trace", .purpose = "Trace Event JSON, for Perfetto", .write_timeline = write_trace},
        {"sql", "Plain tables with a row a sample, as a script for sqlite3", write_sql, sql_query},
    };
}

}  // namespace sepia::analyzer
