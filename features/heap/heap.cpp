#include "features/heap/heap.h"

#include "common/result/heap.h"
#include "common/result/schema.h"
#include "features/heap/heap_backend.h"
#include "features/heap/heap_findings.h"
#include "features/heap/heap_ledger.h"
#include "features/heap/heap_report.h"
#include "features/heap/memory_levels.h"

namespace sepia::features {
namespace {

constexpr uint64_t kDefaultSampleBytes = 512 << 10;

collector::Plan plan_memory_consumption(const collector::AnalysisOptions& options) {
    using enum result::HeapRole;
    if (options.stacks == result::StackMode::none)
        throw Error(
            "memory-consumption finds each allocation's caller on its stack, so leave out --stacks none");
    collector::Plan plan{.stack_copy_bytes = options.stack_copy_bytes,
                         .traits = {result::Trait::heap},
                         .own_backend = {"heap", "a library that is preloaded into the target",
                                         collector::heap::open_backend}};
    const uint64_t distance = options.sample_bytes != 0 ? options.sample_bytes : kDefaultSampleBytes;
    for (const result::Memory memory : {result::Memory::heap, result::Memory::mapped}) {
        for (const result::HeapRole role : {allocated, peak, live, freed, freed_soon, left}) {
            const std::string role_name(stored_names(role)[static_cast<size_t>(role)]);
            plan.events.push_back({.event = {.name = name_of(memory) + "-" + role_name,
                                             .unit = EventUnit::bytes,
                                             .pmu = "shim"},
                                   .group = static_cast<uint32_t>(memory),
                                   .period = memory == result::Memory::heap ? distance : 1,
                                   .heap = role});
        }
    }
    return plan;
}

}  // namespace

Feature heap() {
    return {
        .analysis = {{"memory-consumption", "mc", "Who allocates memory, who holds it, and who keeps growing",
                      false, plan_memory_consumption}},
        .ledger = collector::open_ledger<collector::heap::HeapLedger>,
        .reports = {{.name = "heap",
                     .purpose = "Who held memory at the peak and at the end, who grows, and who churns",
                     .make = heap_report,
                     .follows = "memory-consumption",
                     .joining = analyzer::Joining::in_place_of_hottest,
                     .browsing = {.title = "Heap", .applies = has_allocations, .counters = memory_tracks},
                     .findings = heap_findings}}};
}

}  // namespace sepia::features
