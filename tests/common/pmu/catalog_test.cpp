#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include "tests/common/pmu/mock_machine.h"
#include "tests/support/error_of.h"

namespace sepia::pmu {
namespace {

using test::MockMachine;

void expect_refusal(const Catalog& catalog, const std::string& spec, const std::string& words) {
    const std::string message = test::error_of([&] { catalog.resolve(spec); });
    EXPECT_NE(message.find(words), std::string::npos) << message;
}

TEST(Catalog, GivesAGenericEventBothEncodings) {
    const Event event =
        MockMachine("GenuineIntel-6-55-4").with_pmu().catalog().resolve("INSTRUCTIONS:U").at(0);
    EXPECT_EQ(event.name, "instructions:u");
    EXPECT_EQ(event.perf_type, PERF_TYPE_HARDWARE);
    EXPECT_EQ(event.perf_config, PERF_COUNT_HW_INSTRUCTIONS);
    EXPECT_EQ(event.registers.value().select, 0xc0);
    EXPECT_EQ(event.registers.value().fixed_counters, 1);
    EXPECT_TRUE(event.user && !event.kernel);
}

TEST(Catalog, GivesOneEventForEachCoreType) {
    const auto events = MockMachine("GenuineIntel-6-97").with_hybrid_pmus().catalog().resolve("cycles");
    ASSERT_EQ(events.size(), 2);
    EXPECT_EQ(events[0].core_type, "core");
    EXPECT_EQ(events[1].core_type, "atom");
    EXPECT_EQ(events[1].cpus, (std::vector{4, 5}));
    EXPECT_EQ(events[1].perf_config, uint64_t{10} << 32);
}

TEST(Catalog, SplitsAmdsTwelveBitSelect) {
    MockMachine machine("AuthenticAMD-25-11-1");
    for (const char* spec : {"cpu/event=0x1a0,umask=1,cmask=6/", "r1060001A0"}) {
        const Event event = machine.with_pmu().catalog().resolve(spec).at(0);
        EXPECT_EQ(event.perf_config, 0x1060001a0);
        EXPECT_EQ(event.registers.value().select, 0x1a0);
        EXPECT_EQ(event.registers.value().counter_mask, 6);
    }
}

TEST(Catalog, GivesAVendorsEventOnlyToTheCoresThatHaveIt) {
    MockMachine machine("GenuineIntel-6-97");
    const Catalog catalog = machine.with_hybrid_pmus().catalog();
    const auto events = catalog.resolve("topdown_fe_bound.all:k");
    ASSERT_EQ(events.size(), 1);
    EXPECT_EQ(events[0].name, "TOPDOWN_FE_BOUND.ALL:k");
    EXPECT_EQ(events[0].perf_type, 10);
    EXPECT_EQ(events[0].perf_config, 0x71);
    expect_refusal(catalog, "cpu_core/TOPDOWN_FE_BOUND.ALL/", "lacks the event");
}

TEST(Catalog, KnowsTheCountersThatARawCodeMayUse) {
    MockMachine machine("GenuineIntel-6-8F");
    const Catalog catalog = machine.with_pmu().catalog();
    EXPECT_EQ(catalog.resolve("r08a4").at(0).registers.value().general_counters, 0b1);
    EXPECT_EQ(catalog.resolve("r01d1").at(0).registers.value().general_counters, 0b1111);
    EXPECT_EQ(catalog.resolve("slots").at(0).registers.value().general_counters, 0);
    EXPECT_EQ(catalog.resolve("slots").at(0).registers.value().fixed_counters, 0b1000);
}

TEST(Catalog, ReadsTheKernelsNamesAndFormats) {
    MockMachine machine("GenuineIntel-6-55-4");
    machine.with_pmu().with("cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    machine.with("other/type", "11").with("other/format/event", "config:0-3,32-35");
    const Catalog catalog = machine.catalog();
    const Event loads = catalog.resolve("cpu/MEM-LOADS,ldlat=30/pp").at(0);
    EXPECT_EQ(std::tuple(loads.perf_config, loads.perf_config1, loads.precise), std::tuple(0x1cd, 30, 2));
    EXPECT_EQ(catalog.resolve("other/event=0xab/").at(0).perf_config, 0xa0000000b);
    expect_refusal(catalog, "other/event=0x100/", "does not fit");
    expect_refusal(catalog, "othre/event=1/", "Did you mean 'other'");
}

TEST(Catalog, ReadsNoEventListForAGenericName) {
    MockMachine machine("GenuineIntel-6-8F");
    const Catalog catalog = machine.with_pmu().catalog("/nonexistent");
    EXPECT_EQ(catalog.resolve("cycles").size(), 1);
    EXPECT_EQ(catalog.resolve("cpu-clock").size(), 1);
    expect_refusal(catalog, "UOPS_RETIRED.SLOTS", "/nonexistent/mapfile.csv");
}

TEST(Catalog, WithoutAPmuHasOnlySoftwareEvents) {
    const Catalog catalog = MockMachine("GenuineIntel-6-55-4").catalog();
    EXPECT_FALSE(catalog.has_pmu());
    EXPECT_EQ(catalog.resolve("cpu-clock").at(0).unit, EventUnit::nanoseconds);
    expect_refusal(catalog, "cycles", "no PMU");
}

TEST(Catalog, NamesWhatIsWrongWithAnEvent) {
    MockMachine machine("GenuineIntel-6-55-4");
    const Catalog catalog = machine.with_pmu().catalog();
    expect_refusal(catalog, "instrctions", "Did you mean instructions");
    expect_refusal(catalog, "uops_isued.any", "Did you mean UOPS_ISSUED.ANY");
    expect_refusal(catalog, "stalled-cycles-backend", "lacks the event 'stalled-cycles-backend'");
    expect_refusal(catalog, "cpu/event=0x1a0/", "does not fit");
    expect_refusal(catalog, "cpu/event=1,umsk=1/", "Did you mean 'umask'");
}

}  // namespace
}  // namespace sepia::pmu
