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

TEST(Catalog, WithoutAPmuHasOnlySoftwareEvents) {
    const Catalog catalog = MockMachine("GenuineIntel-6-55-4").catalog();
    EXPECT_FALSE(catalog.has_pmu());
    EXPECT_EQ(catalog.resolve("cpu-clock").at(0).unit, "ns");
    expect_refusal(catalog, "cycles", "no PMU");
}

TEST(Catalog, NamesWhatIsWrongWithAnEvent) {
    MockMachine machine("GenuineIntel-6-55-4");
    const Catalog catalog = machine.with_pmu().catalog();
    expect_refusal(catalog, "instrctions", "Did you mean instructions");
    expect_refusal(catalog, "stalled-cycles-backend", "lacks the event 'stalled-cycles-backend'");
    expect_refusal(catalog, "cpu/event=0x1a0/", "does not fit");
    expect_refusal(catalog, "cpu/event=1,umsk=1/", "Did you mean 'umask'");
}

}  // namespace
}  // namespace sepia::pmu
