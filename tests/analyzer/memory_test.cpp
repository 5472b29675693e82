#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include "analyzer/metrics/memory_accesses.h"
#include "analyzer/reports/memory.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kLoad = PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT);
constexpr uint64_t kFromDram = kLoad | PERF_MEM_S(LVL, LOC_RAM);
constexpr uint64_t kFromL2 = kLoad | PERF_MEM_S(LVLNUM, L2);
constexpr uint64_t kFromAnotherCore = kLoad | PERF_MEM_S(LVL, L3) | PERF_MEM_S(SNOOP, HITM);

class Accesses : public testing::Test {
protected:
    void add(const char* function, result::ThreadId thread, uint64_t address, uint64_t source,
             uint32_t latency, uint64_t period = 1) {
        made_.next = {.period = period,
                      .thread = thread,
                      .labels = made_.next.labels,
                      .latency = latency,
                      .data_address = address,
                      .data_source = source};
        made_.add(function, 10);
    }

    MadePart made_;
};

TEST_F(Accesses, AreWeighedByTheirPeriods) {
    add("scan", 0, 0x1000, kFromDram, 300, 1);
    add("scan", 0, 0x2000, kFromL2, 20, 3);
    add("look_up", 0, 0x3000, kFromL2, 40, 1);
    add("compute", 0, 0, PERF_MEM_S(OP, NA), 0);
    const std::string csv = rendered(memory_report, made_.parts(), {.format = Format::csv});
    const auto lines = text::lines(csv);
    ASSERT_EQ(lines.size(), 3) << csv;
    EXPECT_TRUE(lines[1].starts_with("90,90,20,20,0,0,0,75,0,25,0,0,0,0,scan,")) << csv;
}

TEST_F(Accesses, ShowFalseAndTrueSharingButNotMereReading) {
    add("read_table", 0, 0x1000, kFromL2, 20);
    add("read_table", 1, 0x1000, kFromL2, 20);
    add("migrated", 0, 0x2000, kFromAnotherCore, 90);
    add("take_lock", 0, 0x3008, kFromAnotherCore, 90);
    add("take_lock", 1, 0x3008, PERF_MEM_S(OP, STORE), 0);
    made_.part.labels.push_back({"variable", "counters"});
    made_.next.labels = 1;
    add("count_left", 0, 0x4000, kFromAnotherCore, 100);
    add("count_right", 1, 0x4038, kFromAnotherCore, 100);

    const std::vector<ContendedLine> lines = accesses_by_data(made_.parts(), {}).contended;
    ASSERT_EQ(lines.size(), 2);
    EXPECT_EQ(std::tuple(lines[0].address, lines[0].transfers, lines[0].is_false_sharing()),
              std::tuple(0x4000, 20, true));
    EXPECT_EQ(std::tuple(lines[1].address, lines[1].transfers, lines[1].is_false_sharing()),
              std::tuple(0x3000, 10, false));
    const std::string text = rendered(memory_report, made_.parts());
    EXPECT_TRUE(contains(text, "counters   count_left, count_right")) << text;
}

}  // namespace
}  // namespace sepia::analyzer
