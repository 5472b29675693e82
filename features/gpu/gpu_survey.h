// Adds a result's OpenCL calls up: by name, by call site and by device.
#pragma once

#include <array>
#include <map>

#include "features/gpu/device_use.h"

namespace sepia::analyzer::gpu {

struct CallSum {
    uint64_t calls = 0;
    uint64_t amount = 0;
    uint64_t timed_calls = 0;
    uint64_t timed_amount = 0;
    Nanoseconds device_time = 0;        // Within the range,
    Nanoseconds whole_device_time = 0;  // and uncut, for means and rates.
    Nanoseconds longest = 0;            // Of those that were stored singly.
    Nanoseconds host_time = 0;
    Nanoseconds wait_time = 0;  // The part of that in calls which block.

    CallSum& operator+=(const CallSum& other);
};

struct NamedSum {
    std::string name;
    result::OffloadKind kind = result::OffloadKind::kernel;
    CallSum sum;
    // Of a call site; for a name, those of its heaviest.
    CallSites::Site site;
    std::vector<std::string> stack;  // The heaviest.

    Nanoseconds weight() const { return std::max(sum.device_time, sum.host_time); }
};

struct DeviceKey {
    std::optional<uint32_t> rank;
    uint32_t pid = 0;
    std::string name;

    auto operator<=>(const DeviceKey&) const = default;
};

// What the threads that feed a device ran while it had nothing queued.
struct IdleWork {
    std::string function;
    Nanoseconds time = 0;
};

struct GpuSurvey {
    std::string analysis;
    Nanoseconds elapsed = 0;
    // Each has the heaviest first.
    std::vector<NamedSum> commands;
    std::vector<NamedSum> sites;  // Also of waits and builds.
    std::vector<IdleWork> idle_work;
    std::map<DeviceKey, DeviceUse> devices;
    Notes notes;    // The result's own,
    Notes caveats;  // and what its calls show.

    // Over all call sites of these kinds.
    CallSum sum_of(result::OffloadKind first, result::OffloadKind last) const;
    CallSum sum_of(result::OffloadKind kind) const { return sum_of(kind, kind); }
    DeviceUse all_devices() const;
};

GpuSurvey survey_calls(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::gpu
