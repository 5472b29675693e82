// Finds a core's files in a copy of github.com/intel/perfmon.
#pragma once

#include <string>

#include "common/pmu/cpu.h"

namespace sepia::pmu {

// Each is empty where mapfile.csv names none, or the file is not there.
struct PerfmonFiles {
    std::string events;
    std::string metrics;
    std::string retire_latencies;
    std::string problem;  // Why there are no events or no metrics, where there should be.
};

// `given`, or if that is empty $SEPIA_PERFMON_DIR.
std::string perfmon_directory(const std::string& given);

// Throws Error where the directory has no mapfile.csv.
PerfmonFiles find_perfmon_files(const std::string& directory, const CpuModel& cpu,
                                const std::string& core_type);

}  // namespace sepia::pmu
