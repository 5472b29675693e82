#include "collector/stages/cpu_times.h"

#include "common/pmu/cpu.h"

namespace sepia::collector {

CpuTimes::CpuTimes(const std::vector<PlannedEvent>& events) {
    for (const PlannedEvent& planned : events) {
        OfEvent& event = events_.emplace_back();
        if (!planned.measures_cpu_time) continue;
        event.is_clock = planned.event.unit == EventUnit::nanoseconds;
        if (event.is_clock) continue;
        const int cpu = planned.event.cpus.empty() ? 0 : planned.event.cpus.front();
        event.rate.emplace(pmu::nominal_hertz(cpu), kSecond / std::max<uint64_t>(planned.frequency, 1));
    }
}

}  // namespace sepia::collector
