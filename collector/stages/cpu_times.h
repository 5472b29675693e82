// The CPU time that a sample stands for.
#pragma once

#include <optional>
#include <vector>

#include "collector/plan/plan.h"
#include "collector/stages/clock_rate.h"
#include "collector/tracking/task_table.h"

namespace sepia::collector {

class CpuTimes {
public:
    explicit CpuTimes(const std::vector<PlannedEvent>& events);

    // 0 for an event that does not measure it.
    Nanoseconds of(const SampleRecord& record, TrackedThread& thread) {
        OfEvent& event = events_[record.event];
        if (!event.rate) return event.is_clock ? record.period : 0;
        if (record.cpu_time != 0) return record.cpu_time;
        const Nanoseconds gap = record.cpu == thread.last_cpu ? record.time - thread.last_time : 0;
        thread.last_time = record.time;
        thread.last_cpu = record.cpu;
        return event.rate->cpu_time(record.period, gap);
    }

private:
    struct OfEvent {
        bool is_clock = false;
        std::optional<ClockRate> rate;  // For one that counts cycles.
    };

    std::vector<OfEvent> events_;
};

}  // namespace sepia::collector
