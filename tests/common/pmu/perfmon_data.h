// The cores whose files are in the public test data.
#pragma once

#include <gtest/gtest.h>

#include "common/os/files.h"
#include "common/pmu/core_events.h"
#include "tests/support/paths.h"

namespace sepia::test {

struct PerfmonCore {
    const char* name;
    const char* model;
    const char* core_type;
    const char* libpfm;  // Its name in libpfm4 4.13, or empty.
};

inline constexpr PerfmonCore kPerfmonCores[] = {
    {"Skylake", "GenuineIntel-6-5E", "core", "skl"},
    {"SkylakeX", "GenuineIntel-6-55-4", "core", "skx"},
    {"IceLakeX", "GenuineIntel-6-6A", "core", "icx"},
    {"SapphireRapids", "GenuineIntel-6-8F", "core", "spr"},
    {"GraniteRapids", "GenuineIntel-6-AD", "core", ""},
    {"SierraForest", "GenuineIntel-6-AF", "atom", ""},
    {"AlderLake", "GenuineIntel-6-97", "core", ""},
    {"AlderLakeAtom", "GenuineIntel-6-97", "atom", ""},
};

inline std::ostream& operator<<(std::ostream& stream, const PerfmonCore& core) {
    return stream << core.name;
}

class WithPerfmonData : public testing::TestWithParam<PerfmonCore> {
protected:
    void SetUp() override {
        if (!os::is_directory(directory()))
            GTEST_SKIP() << "Intel's perfmon files are not in " << directory();
    }

    static std::string directory() { return shared_data_directory() + "/perfmon"; }
    static pmu::CpuModel cpu() { return pmu::parse_cpu_model(GetParam().model).value(); }
    static pmu::CoreEvents built_in() { return {cpu(), GetParam().core_type, ""}; }
    static pmu::CoreEvents with_perfmon() { return {cpu(), GetParam().core_type, directory()}; }
};

}  // namespace sepia::test
