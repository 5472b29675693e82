#include "common/pmu/cpu.h"

#include <gtest/gtest.h>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

std::string cpuinfo(std::string_view key) {
    const std::string all = os::read_file("/proc/cpuinfo").value_or("");
    for (const std::string_view line : text::lines(all)) {
        const auto fields = text::split(line, ':');
        if (text::trim(fields.front()) == key) return std::string(text::trim(fields.back()));
    }
    return "";
}

TEST(ThisCpu, IsTheOneThatTheKernelSees) {
    const CpuModel model = parse_cpu_model(this_cpu().model).value();
    EXPECT_EQ(model.vendor, cpuinfo("vendor_id"));
    EXPECT_EQ(std::to_string(model.family), cpuinfo("cpu family"));
    EXPECT_EQ(std::to_string(model.model), cpuinfo("model"));
    EXPECT_EQ(this_cpu().count, sysconf(_SC_NPROCESSORS_ONLN));
    EXPECT_GT(nominal_hertz(online_cpus().front()), 1e8);
}

TEST(CpuModel, ReadsAnyLetterCaseAndRefusesOtherText) {
    EXPECT_EQ(parse_cpu_model("genuineintel-6-8f").value().text(), "GenuineIntel-6-8F");
    for (const char* text : {"", "Skylake", "GenuineIntel-6", "GenuineIntel-6-151", "GenuineIntel-6-55-x"})
        EXPECT_FALSE(parse_cpu_model(text)) << text;
}

TEST(CpuList, HasRangesAndSingles) {
    EXPECT_EQ(parse_cpu_list("0-2,8\n"), (std::vector{0, 1, 2, 8}));
    EXPECT_TRUE(parse_cpu_list("0-2000000000").empty());
}

}  // namespace
}  // namespace sepia::pmu
