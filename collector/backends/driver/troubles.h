// What the driver noticed going wrong with the hardware, in words for the summary.
#pragma once

#include <cstdint>
#include <vector>

#include "common/text/note.h"
#include "driver/sepia_abi.h"

namespace sepia::collector::driver {

struct CpuReport {
    uint32_t cpu = 0;
    sepia_ring_page page{};
};

Notes describe_troubles(const std::vector<CpuReport>& reports);

}  // namespace sepia::collector::driver
