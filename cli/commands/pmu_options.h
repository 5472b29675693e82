// The option that names a CPU, which `events` and `import` share.
#pragma once

#include <optional>
#include <string>

#include "common/options/options.h"
#include "common/os/error.h"
#include "common/pmu/cpu.h"

namespace sepia::cli {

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
