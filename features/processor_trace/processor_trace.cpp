#include "features/processor_trace/processor_trace.h"

#include "features/processor_trace/calls_report.h"
#include "features/processor_trace/collecting/trace_backend.h"
#include "features/processor_trace/collecting/trace_pmu.h"
#include "features/processor_trace/decoding/libipt.h"
#include "features/processor_trace/decoding/trace_ledger.h"

namespace sepia::features {
namespace {

constexpr const char* kTraceAnalysis = "processor-trace";

collector::Plan plan_processor_trace(const collector::AnalysisOptions& options) {
    namespace pt = collector::pt;
    pt::find_trace_pmu();
    pt::find_in_libipt("pt_blk_next");  // Before the run, whose trace would be lost without it.
    if (options.frequency != 0 || options.stacks.value_or(result::StackMode::full) != result::StackMode::full)
        throw Error("processor-trace follows every call and takes no samples, so leave out -F and --stacks");
    collector::Plan plan{.traits = {result::Trait::perf_events, result::Trait::exact_counts},
                         .own_backend = {"perf", "it alone gives Intel PT", pt::open_backend}};
    plan.trace_limit = pt::kDefaultLimit;
    pt::add_trace_events(plan.events);
    return plan;
}

}  // namespace

Feature processor_trace() {
    return {
        .analysis = {{kTraceAnalysis, "pt",
                      "Every call and instruction of a --region or a --duration (Intel PT)", false,
                      plan_processor_trace}},
        .ledger = collector::open_ledger<collector::pt::TraceLedger>,
        .reports = {{.name = "calls",
                     .purpose = "Exact calls and instructions by function, of a processor trace",
                     .make = calls_report,
                     .follows = kTraceAnalysis,
                     .joining = analyzer::Joining::in_place_of_hottest,
                     .browsing = {.title = "Calls", .applies = has_processor_trace, .draw = draw_calls}}}};
}

}  // namespace sepia::features
