// `--event device-time`: each kernel and transfer as a sample of the stack that queued it, so that every
// report, export and comparison can weigh by the device's time.
#pragma once

#include <optional>

#include "analyzer/query/query.h"
#include "common/result/part.h"

namespace sepia::analyzer {

inline constexpr const char* kDeviceTime = "device-time";

inline bool is_device_time(const result::Event& event) {
    return event.name == kDeviceTime;
}

// A copy with that event and its samples, where the query asks for it and the part has a trace of a device.
std::optional<result::Part> with_device_time(const result::Part& part, const Query& query);

}  // namespace sepia::analyzer
