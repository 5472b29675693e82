// The options that say where event names and metrics come from, which several commands share.
#pragma once

#include <optional>
#include <string>

#include "cli/options.h"
#include "common/os/error.h"
#include "common/pmu/cpu.h"

namespace sepia::cli {

inline void add_perfmon_option(Options& options, std::string& directory) {
    options.text("perfmon-dir", "DIR",
                 "A copy of github.com/intel/perfmon, for all of Intel's events and metrics. Default: "
                 "$SEPIA_PERFMON_DIR.",
                 directory);
}

inline void add_cpu_model_option(Options& options, const std::string& help,
                                 std::optional<pmu::CpuModel>& cpu) {
    options.value("cpu-model", "MODEL", help, [&cpu](const std::string& typed) {
        cpu = pmu::parse_cpu_model(typed);
        if (!cpu) {
            throw Error(
                "--cpu-model takes the vendor, the family in decimal and the model in hexadecimal, such as "
                "GenuineIntel-6-97 or AuthenticAMD-25-11, not '" +
                typed + "'. lscpu shows the model in decimal.");
        }
    });
}

}  // namespace sepia::cli
