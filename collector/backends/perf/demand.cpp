#include "collector/backends/perf/demand.h"

#include "collector/backends/perf/kernel_events.h"

namespace sepia::collector::perf {
namespace {

// For a period of hardware events, whose rate is not known beforehand.
constexpr uint64_t kAssumedEventsPerSecond = 4'000'000'000;

}  // namespace

bool uses_sample_ring(const PlannedEvent& planned) {
    return planned.is_sampled() && !KernelEvents::takes(planned);
}

RingDemand demand_of(const Plan& plan, const std::vector<PlannedEvent>& events) {
    RingDemand demand;
    for (const PlannedEvent& planned : events) {
        if (!uses_sample_ring(planned)) continue;
        demand.samples_per_second +=
            planned.frequency != 0 ? planned.frequency : kAssumedEventsPerSecond / planned.period + 1;
    }
    if (demand.samples_per_second == 0) return demand;
    if (plan.stacks == result::StackMode::frame_pointers) demand.stack_copy = kInnermostFramesBytes;
    if (plan.stacks == result::StackMode::full) {
        const uint32_t asked = plan.stack_copy_bytes != 0 ? plan.stack_copy_bytes : kLargestStackCopy;
        demand.stack_copy = std::min(asked, kLargestStackCopy) & ~7U;
    }
    return demand;
}

}  // namespace sepia::collector::perf
