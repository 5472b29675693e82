#include "collector/import/perf_stat.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "tests/support/error_of.h"

namespace sepia::collector {
namespace {

TEST(PerfStat, AnyCountAndShareSurviveAnyLayout) {
    EXPECT_TRUE(rc::check([](uint64_t value, bool interval, bool cpu, bool repeated, bool decimal_comma) {
        const char separator = *rc::gen::element(',', ';', '\t');
        const char point = decimal_comma ? ',' : '.';
        const int hundredths = *rc::gen::inRange(1, 10001);
        std::string line;
        if (interval) line += fmt::format("   2{}000500000{}", point, separator);
        if (cpu) line += fmt::format("CPU17{}", separator);
        line += fmt::format("{0}{1}{1}cpu/event=0xc0,cmask=1/u{1}", value, separator);
        if (repeated) line += fmt::format("0{}25%{}", point, separator);
        line += fmt::format("5000000000{0}{1}{2}{3:02}{0}{0}\n", separator, hundredths / 100, point,
                            hundredths % 100);

        const result::Part part = import_perf_stat(line, {});
        RC_ASSERT(part.events.at(0).name == "cpu/event=0xc0,cmask=1/u");
        const result::Count& count = part.counts.at(0);
        RC_ASSERT(count.estimate() == value);
        RC_ASSERT(std::abs(1e4 * count.running / count.enabled - hundredths) < 0.01);
        RC_ASSERT(count.cpu.value_or(0) == (cpu ? 17U : 0U));
        RC_ASSERT(count.end == (interval ? 2'000'500'000U : 0U));
    }));
}

TEST(PerfStat, ANegativeRunningTimeIsRefused) {
    const std::string message =
        test::error_of([] { import_perf_stat("7,,cycles,/group,-12,50.00\n", {"counts.csv"}); });
    EXPECT_TRUE(message.starts_with("counts.csv, line 1: '-12' is negative")) << message;
}

TEST(PerfStat, ASpreadsheetsErrorIsRefusedWithItsLine) {
    for (const char* error :
         {"#DIV/0!", "#N/A", "#VALUE!", "#NAME?", "#REF!", "#NV", "#¡NUM!", "######", "Err:502"}) {
        for (const char* row :
             {"{},,instructions,9,100.00,,", "\"{}\",,instructions,9,100.00",
              "{},Joules,power/energy-pkg/,9,100.00", "S0,4,{},,instructions,9,100.00",
              "{},msec,task-clock,9,100.00,0.5,CPUs utilized", "7,,instructions,{},100.00"}) {
            const std::string text = "1,,cycles,9,100.00\n" + fmt::format(fmt::runtime(row), error) + "\n";
            const std::string message = test::error_of([&] { import_perf_stat(text, {"counts.csv"}); });
            EXPECT_TRUE(
                message.starts_with(fmt::format("counts.csv, line 2: '{}' is a spreadsheet's", error)))
                << text << message;
        }
    }
}

TEST(PerfStat, CommentsAndSpoiltMetricsCostNoCount) {
    const result::Part part = import_perf_stat(
        "#########,,,\n# why?\n#5,,branches,9,100.00\n7,,cycles,9,100.00,#DIV/0!,GHz\n,,,,,#N/A,stalled\n",
        {});
    ASSERT_EQ(part.counts.size(), 1);
    EXPECT_EQ(part.counts[0].value, 7);
    EXPECT_TRUE(part.notes.empty());
}

TEST(PerfStat, AnyTextIsReadOrRefusedByName) {
    const std::vector<std::string> pieces{",",   ",",    ",,",     ";",  "\n",   "\"",           "1",  "00",
                                          "1.5", "1e30", "%",      "S0", "CPU1", "cpu/",         "/u", "-",
                                          ":",   "msec", "cycles", " [", "]",    "<not counted>"};
    EXPECT_TRUE(rc::check([&] {
        std::string text = "1,,cycles,1,100.00\n";
        for (const auto& piece : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)))
            text += piece;
        const std::string message = test::error_of([&] {
            import_perf_stat(text, {"counts.csv", pmu::parse_cpu_model("GenuineIntel-6-97")});
        });
        RC_ASSERT(message == "no error" || message.starts_with("counts.csv"));
    }));
}

}  // namespace
}  // namespace sepia::collector
