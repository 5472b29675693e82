// Puts a device's times on the host's clock. OpenCL relates the two only from 2.1 on, and drivers need not.
#pragma once

#include <span>
#include <vector>

#include "common/result/offload.h"

namespace sepia::analyzer::gpu {

// For each of one device's timed commands, in order of their calls: the time from the start of its call until
// it began on the device.
std::vector<Nanoseconds> delays_on_host(std::span<const result::Offload* const> commands);

}  // namespace sepia::analyzer::gpu
