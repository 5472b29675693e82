#include "collector/backends/driver/configuration.h"

#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <numeric>
#include <tuple>

#include "collector/backends/backend.h"
#include "collector/plan/branch_records.h"

namespace sepia::collector::driver {
namespace {

constexpr const char* kUsePerf = "Use --backend perf.";

constexpr uint32_t kFullStackCopy = 128 << 10;

// The driver corrects a first period eightfold with each sample, so one that is too short costs little.
constexpr uint64_t kFirstPeriod = 256;
constexpr uint64_t kAssumedCyclesPerSecond = 1'000'000'000;

constexpr uint64_t kFlatRing = 512 << 10;
constexpr uint64_t kStackRing = 4 << 20;
constexpr uint64_t kBytesOfAllRings = 256 << 20;

uint8_t core_type_of(const pmu::Event& event) {
    if (event.cpus.empty()) return SEPIA_CORE_ANY;
    if (event.core_type == "atom") return SEPIA_CORE_ATOM;
    return event.core_type == "lowpower" ? SEPIA_CORE_LOWPOWER : SEPIA_CORE_PERFORMANCE;
}

void check_rate(const PlannedEvent& planned) {
    if (planned.period != 0 && (planned.period < SEPIA_MIN_PERIOD || planned.period > SEPIA_MAX_PERIOD)) {
        throw Refusal(fmt::format("it takes periods from {} to {}, not {}", SEPIA_MIN_PERIOD,
                                  SEPIA_MAX_PERIOD, planned.period),
                      "Choose another --period.");
    }
    if (planned.period == 0 && planned.frequency > SEPIA_MAX_FREQUENCY) {
        throw Refusal(fmt::format("-F {} is above its limit of {}", planned.frequency, SEPIA_MAX_FREQUENCY),
                      "Lower -F.");
    }
}

sepia_event encode(const PlannedEvent& planned) {
    const pmu::Event& event = planned.event;
    if (!event.registers) throw Refusal(fmt::format("only the kernel can count {}", event.name), kUsePerf);
    if (event.precise != 0)
        throw Refusal(fmt::format("it has no precise sampling, for {}", event.name), kUsePerf);
    check_rate(planned);

    const pmu::RegisterEncoding& registers = *event.registers;
    sepia_event encoded{.select = registers.select,
                        .umask = registers.unit_mask,
                        .cmask = registers.counter_mask,
                        .core_type = core_type_of(event),
                        .period = static_cast<uint32_t>(planned.period),
                        .extra = registers.extra};
    encoded.flags = (event.user ? SEPIA_EVENT_USER : 0) | (event.kernel ? SEPIA_EVENT_KERNEL : 0) |
                    (registers.edge ? SEPIA_EVENT_EDGE : 0) | (registers.invert ? SEPIA_EVENT_INVERT : 0) |
                    (registers.any_thread ? SEPIA_EVENT_ANY_THREAD : 0) |
                    (planned.records_branches ? SEPIA_EVENT_BRANCHES : 0);
    // With select 0 the unit mask itself names the counter, or the metric.
    if (registers.select != 0) {
        encoded.counters = registers.general_counters | uint64_t{registers.fixed_counters}
                                                            << SEPIA_FIRST_FIXED;
    }
    if (planned.period == 0 && planned.frequency != 0) {
        encoded.frequency = planned.frequency;
        encoded.period =
            planned.measures_cpu_time ? kAssumedCyclesPerSecond / planned.frequency : kFirstPeriod;
    }
    return encoded;
}

uint32_t stack_copy_for(const Plan& plan) {
    if (plan.only_counts() || plan.stacks == result::StackMode::none) return 0;
    if (plan.stacks == result::StackMode::frame_pointers) return kInnermostFramesBytes + SEPIA_RED_ZONE;
    if (plan.stack_copy_bytes == 0) return kFullStackCopy;
    return std::min<uint64_t>(uint64_t{plan.stack_copy_bytes} + SEPIA_RED_ZONE, SEPIA_MAX_STACK) & ~7U;
}

// Room for thousands of typical samples, and for a few dozen of the largest.
uint32_t ring_bytes_for(const Plan& plan, uint32_t stack_copy, const sepia_info& info) {
    if (plan.only_counts()) return SEPIA_MIN_RING;
    const bool is_flat = stack_copy == 0 && !plan.follows_waits && !records_branches(plan);
    const uint64_t wanted = is_flat ? kFlatRing : std::max(kStackRing, uint64_t{32} * stack_copy);
    const uint64_t cpus = std::max(::sysconf(_SC_NPROCESSORS_CONF), 1L);
    // Half of what is left, so that this user's next collection finds room too.
    const uint64_t allowed = std::min<uint64_t>(kBytesOfAllRings, info.ring_allowance / 2) / cpus;
    return std::min(std::bit_floor(wanted), std::max<uint64_t>(std::bit_floor(allowed), SEPIA_MIN_RING));
}

}  // namespace

EventList encode_events(const std::vector<PlannedEvent>& planned) {
    if (planned.size() > SEPIA_MAX_EVENTS) {
        throw Refusal(fmt::format("it takes {} events at most, not {}", SEPIA_MAX_EVENTS, planned.size()),
                      "Name fewer events.");
    }
    const auto group_of = [&](uint16_t index) {
        return std::tuple(planned[index].group, core_type_of(planned[index].event));
    };
    EventList list;
    list.plan_index.resize(planned.size());
    std::iota(list.plan_index.begin(), list.plan_index.end(), 0);
    std::stable_sort(list.plan_index.begin(), list.plan_index.end(),
                     [&](uint16_t a, uint16_t b) { return group_of(a) < group_of(b); });
    uint8_t group = 0;
    for (size_t i = 0; i < planned.size(); ++i) {
        if (i > 0 && group_of(list.plan_index[i]) != group_of(list.plan_index[i - 1])) ++group;
        list.events.push_back(encode(planned[list.plan_index[i]]));
        list.events.back().group = group;
    }
    return list;
}

sepia_config configure_for(const Plan& plan, const sepia_info& info) {
    const uint32_t stack_copy = stack_copy_for(plan);
    sepia_config config{.event_count = static_cast<uint32_t>(plan.events.size()),
                        .ring_bytes = ring_bytes_for(plan, stack_copy, info)};
    config.stack_bytes = std::min(stack_copy, config.ring_bytes / 4);
    // Beside a full copy, the chain leads to callers on another stack, as in Go.
    if (stack_copy != 0) config.flags |= SEPIA_KERNEL_CHAIN | SEPIA_USER_REGS | SEPIA_USER_CHAIN;
    if (plan.follows_waits) config.flags |= SEPIA_SWITCHES | SEPIA_WAKEUPS;
    return config;
}

}  // namespace sepia::collector::driver
