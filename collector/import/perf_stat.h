// Makes a result of the counts that `perf stat -x` printed, on any machine.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/pmu/cpu.h"
#include "common/result/part.h"

namespace sepia::collector {

// What the file does not say about the machine that it came from.
struct StatOrigin {
    std::string name;  // Of the file, for messages.
    std::optional<pmu::CpuModel> cpu;
    unsigned threads_per_core = 0;  // 0 where unknown.
};

// Throws Error.
result::Part import_perf_stat(std::string_view text, const StatOrigin& origin);

}  // namespace sepia::collector
