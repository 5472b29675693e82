#include "common/pmu/generic_events.h"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include "common/text/split.h"

namespace sepia::pmu {
namespace {

struct Row {
    uint64_t config;
    const char* name;
    const char* alias;
    EventUnit unit;
    const char* description;
};

constexpr Row kHardware[] = {
    {PERF_COUNT_HW_CPU_CYCLES, "cycles", "cpu-cycles", EventUnit::cycles, "Core cycles while not halted"},
    {PERF_COUNT_HW_INSTRUCTIONS, "instructions", "", EventUnit::events, "Instructions retired"},
    {PERF_COUNT_HW_CACHE_REFERENCES, "cache-references", "", EventUnit::events,
     "Requests to the last-level cache (on AMD, to L2)"},
    {PERF_COUNT_HW_CACHE_MISSES, "cache-misses", "", EventUnit::events,
     "Misses in the last-level cache (on AMD, in L2)"},
    {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branches", "branch-instructions", EventUnit::events,
     "Branches retired"},
    {PERF_COUNT_HW_BRANCH_MISSES, "branch-misses", "", EventUnit::events, "Mispredicted branches retired"},
    {PERF_COUNT_HW_BUS_CYCLES, "bus-cycles", "", EventUnit::events,
     "Cycles of the reference crystal while not halted"},
    {PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend", "idle-cycles-frontend",
     EventUnit::events, "Cycles in which the front end delivered nothing"},
    {PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "stalled-cycles-backend", "idle-cycles-backend", EventUnit::events,
     "Cycles in which the back end accepted nothing"},
    {PERF_COUNT_HW_REF_CPU_CYCLES, "ref-cycles", "", EventUnit::events,
     "Cycles at the nominal frequency while not halted"},
};

constexpr Row kSoftware[] = {
    {PERF_COUNT_SW_CPU_CLOCK, "cpu-clock", "", EventUnit::nanoseconds,
     "CPU time, by a high-resolution timer"},
    {PERF_COUNT_SW_TASK_CLOCK, "task-clock", "", EventUnit::nanoseconds, "CPU time, by the task's own clock"},
    {PERF_COUNT_SW_PAGE_FAULTS, "page-faults", "faults", EventUnit::events, "Page faults"},
    {PERF_COUNT_SW_PAGE_FAULTS_MIN, "minor-faults", "", EventUnit::events, "Page faults that needed no I/O"},
    {PERF_COUNT_SW_PAGE_FAULTS_MAJ, "major-faults", "", EventUnit::events, "Page faults that waited for I/O"},
    {PERF_COUNT_SW_CONTEXT_SWITCHES, "context-switches", "cs", EventUnit::events, "Context switches"},
    {PERF_COUNT_SW_CPU_MIGRATIONS, "cpu-migrations", "migrations", EventUnit::events, "Moves to another CPU"},
    {PERF_COUNT_SW_ALIGNMENT_FAULTS, "alignment-faults", "", EventUnit::events,
     "Unaligned accesses that the kernel fixed"},
    {PERF_COUNT_SW_EMULATION_FAULTS, "emulation-faults", "", EventUnit::events,
     "Instructions that the kernel emulated"},
};

void add_cache_events(std::vector<GenericEvent>& events) {
    struct Cache {
        uint64_t id;
        const char* name;
        const char* description;
        std::string_view operations;  // The initials of those that make sense for it.
    };
    constexpr Cache kCaches[] = {
        {PERF_COUNT_HW_CACHE_L1D, "L1-dcache", "the L1 data cache", "lsp"},
        {PERF_COUNT_HW_CACHE_L1I, "L1-icache", "the L1 instruction cache", "lp"},
        {PERF_COUNT_HW_CACHE_LL, "LLC", "the last-level cache", "lsp"},
        {PERF_COUNT_HW_CACHE_DTLB, "dTLB", "the data TLB", "lsp"},
        {PERF_COUNT_HW_CACHE_ITLB, "iTLB", "the instruction TLB", "l"},
        {PERF_COUNT_HW_CACHE_BPU, "branch", "the branch predictor", "l"},
        {PERF_COUNT_HW_CACHE_NODE, "node", "the local memory node", "lsp"},
    };
    // In the order of perf_hw_cache_op_id.
    constexpr const char* kOperations[][3] = {
        {"load", "loads", "Loads"}, {"store", "stores", "Stores"}, {"prefetch", "prefetches", "Prefetches"}};
    for (const Cache& cache : kCaches) {
        for (uint64_t operation = 0; operation < std::size(kOperations); ++operation) {
            const auto& [singular, plural, title] = kOperations[operation];
            if (cache.operations.find(singular[0]) == std::string_view::npos) continue;
            const uint64_t config = cache.id | operation << 8;
            events.push_back({fmt::format("{}-{}", cache.name, plural), "",
                              fmt::format("{} that reach {}", title, cache.description), EventUnit::events,
                              PERF_TYPE_HW_CACHE, config});
            events.push_back({fmt::format("{}-{}-misses", cache.name, singular), "",
                              fmt::format("{} that miss {}", title, cache.description), EventUnit::events,
                              PERF_TYPE_HW_CACHE, config | PERF_COUNT_HW_CACHE_RESULT_MISS << 16});
        }
    }
}

}  // namespace

std::vector<GenericEvent> generic_events() {
    std::vector<GenericEvent> events;
    for (const Row& row : kHardware)
        events.push_back({row.name, row.alias, row.description, row.unit, PERF_TYPE_HARDWARE, row.config});
    for (const Row& row : kSoftware)
        events.push_back({row.name, row.alias, row.description, row.unit, PERF_TYPE_SOFTWARE, row.config});
    add_cache_events(events);
    return events;
}

std::optional<GenericEvent> find_generic_event(std::string_view name) {
    if (name.empty()) return std::nullopt;
    for (GenericEvent& event : generic_events()) {
        if (event.alias == name || text::lower_case(event.name) == name) return std::move(event);
    }
    return std::nullopt;
}

std::optional<uint64_t> native_code(const GenericEvent& event, const CpuModel& cpu) {
    if (event.perf_type != PERF_TYPE_HARDWARE) return std::nullopt;
    // By perf_hw_id, with 0 for none. Intel's are its architectural events.
    constexpr uint64_t kIntel[PERF_COUNT_HW_MAX] = {0x3c, 0xc0,   0x4f2e, 0x412e, 0xc4,
                                                    0xc5, 0x013c, 0,      0,      0x0300};
    constexpr uint64_t kZen[PERF_COUNT_HW_MAX] = {0x76, 0xc0, 0xff60, 0x0964, 0xc2, 0xc3};
    constexpr uint64_t kOlderAmd[PERF_COUNT_HW_MAX] = {0x76, 0xc0, 0x077d, 0x077e, 0xc2, 0xc3, 0, 0xd0, 0xd1};
    uint64_t code = 0;
    if (cpu.is_intel()) code = kIntel[event.perf_config];
    if (cpu.is_amd()) code = (cpu.family >= 0x17 ? kZen : kOlderAmd)[event.perf_config];
    return code == 0 ? std::nullopt : std::optional(code);
}

}  // namespace sepia::pmu
