#include "common/pmu/model.h"

#include <gtest/gtest.h>

#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "common/pmu/core_events.h"
#include "common/text/split.h"
#include "tests/common/pmu/mock_machine.h"
#include "tests/support/error_of.h"

namespace sepia::pmu {
namespace {

CoreEvents events_of(const std::string& model, const std::string& core_type,
                     const std::string& perfmon = "") {
    return {parse_cpu_model(model).value(), core_type, perfmon};
}

TEST(BuiltInModels, AreChosenByModelAndCoreType) {
    const std::tuple<const char*, const char*, const char*, bool> cases[] = {
        {"GenuineIntel-6-55-7", "core", "Skylake", true},
        {"GenuineIntel-6-8C", "core", "Ice Lake", true},
        {"GenuineIntel-6-97", "atom", "Gracemont", true},
        {"GenuineIntel-6-C5", "lowpower", "Crestmont", true},
        {"GenuineIntel-6-CC", "core", "Cougar Cove", true},
        {"GenuineIntel-6-CC", "atom", "Darkmont", true},
        {"GenuineIntel-6-DD", "atom", "Darkmont", true},
        {"AuthenticAMD-25-61", "core", "Zen 4", true},
        {"AuthenticAMD-26-2", "core", "Zen 5", true},
        {"AuthenticAMD-25-21", "core", "Zen", false},
        {"GenuineIntel-6-3C", "core", "generic", false},
        {"CentaurHauls-7-3B", "core", "generic", false}};
    for (const auto& [cpu, core_type, name, has_tree] : cases) {
        const Model model = load_model(events_of(cpu, core_type));
        EXPECT_EQ(model.core_name, name);
        EXPECT_EQ(model.has_tree(), has_tree) << cpu;
        EXPECT_NE(model.find("IPC"), nullptr);
    }
}

// A mistyped name in a model would otherwise just be "not measured".
TEST(BuiltInModels, NameOnlyEventsThatTheyDefine) {
    for (const DataFile& file : data_files()) {
        const Section first = parse_sections(file).front();
        const std::string cpus = first.value("cpus");
        if (std::ranges::count(cpus.substr(0, cpus.find(' ')), '-') < 2) continue;
        const auto halves = text::split(text::words(cpus).front(), '/');
        const CoreEvents events = events_of(std::string(halves[0].substr(0, halves[0].find('.'))),
                                            std::string(halves.size() > 1 ? halves[1] : "core"));
        const Model model = load_model(events);
        if (!model.has_tree()) continue;
        EXPECT_TRUE(model.problems.empty()) << file.path;
        for (const Symbol& symbol : model.symbols) {
            if (symbol.kind != Symbol::Kind::event || symbol.name == "L1-dcache-load-misses") continue;
            EXPECT_TRUE(symbol.identity.starts_with("0x") || !symbol.formula.empty())
                << file.path << symbol.name;
        }
    }
}

TEST(EventIdentity, IsTheSameForEverySpelling) {
    const CoreEvents events = events_of("GenuineIntel-6-6A", "core");
    const auto identity = [&](const char* spec) { return events.identity(parse_event_spec(spec)); };
    for (const char* spec : {"cpu-cycles:u", "CPU_CLK_UNHALTED.THREAD", "r3c", "cpu/event=0x3c,umask=0/"})
        EXPECT_EQ(identity(spec), identity("cycles")) << spec;
    EXPECT_EQ(identity("cpu/uops_decoded.dec0,cmask=1/"), identity("UOPS_DECODED.DEC0:c1"));
    EXPECT_NE(identity("UOPS_DECODED.DEC0"), identity("UOPS_DECODED.DEC0:c1"));
    EXPECT_EQ(identity("cpu/UNLISTED.X,edge,cmask=1/"), identity("unlisted.x:c1:e1"));
}

class OwnPerfmon : public testing::Test {
protected:
    Model load(const std::string& metrics) {
        os::write_file(directory_ / "mapfile.csv",
                       "\xEF\xBB\xBF"
                       "Family-model,Version,Filename,EventType\r\n\r\n"
                       "GenuineIntel-6-55-[01234],V1,/other.json,metrics\r\n"
                       "GenuineIntel-6-55-[56789],V1,/events.json,core\r\n"
                       "GenuineIntel-6-55-[56789],V1,/metrics.json,metrics\r\n");
        os::write_file(
            directory_ / "events.json",
            R"([{"EventName": "A.B", "EventCode": "0x11"}, {"EventName": "BAD", "EventCode": "x"}])");
        os::write_file(directory_ / "metrics.json", metrics);
        return load_model(events_of("GenuineIntel-6-55-7", "core", directory_.path()));
    }

    os::TemporaryDirectory directory_;
};

TEST_F(OwnPerfmon, LionCovesOffcoreEventsKeepToTheCountersThatLinuxAllows) {
    os::write_file(directory_ / "mapfile.csv",
                   "Family-model,Version,Filename,EventType\nGenuineIntel-6-BD,V1,/events.json,core\n");
    os::write_file(
        directory_ / "events.json",
        R"([{"EventName": "OCR.X", "EventCode": "0x2A,0x2B", "UMask": "0x01", "MSRIndex": "0x1a6,0x1a7",
                        "MSRValue": "0x10001", "Counter": "0,1,2,3,4,5,6,7,8,9"}])");
    test::MockMachine machine("GenuineIntel-6-BD");
    const Event event = machine.with_pmu().catalog(directory_.path()).resolve("OCR.X").at(0);
    EXPECT_EQ(event.registers.value().general_counters, 0xf);
}

TEST_F(OwnPerfmon, ABrokenFormulaIsNamedAndTheRestLoad) {
    const Model model = load(R"({"Metrics": [
        {"MetricName": "Broken", "ParentCategory": "Core_Bound", "Formula": "100 * ( a"},
        {"MetricName": "Child", "ParentCategory": "Broken", "Formula": "a",
         "Events": [{"Name": "A.B", "Alias": "a"}]},
        {"MetricName": "Loop", "ParentCategory": "Loop", "Formula": "1"}, 7]})");
    const std::string problems = text::join(model.problems, "\n");
    EXPECT_NE(problems.find("metrics.json: the formula of Broken is broken"), std::string::npos) << problems;
    EXPECT_NE(problems.find("events.json: BAD is left out"), std::string::npos) << problems;
    EXPECT_NE(problems.find("metrics.json: entry 4 is left out"), std::string::npos) << problems;
    ASSERT_NE(model.find("Child"), nullptr);
    EXPECT_EQ(model.find("Child")->level, 4);
    ASSERT_NE(model.find("Loop"), nullptr);
    EXPECT_EQ(model.find("Loop")->level, 0);
}

TEST_F(OwnPerfmon, AFileThatIsNoMetricFileIsRefusedByName) {
    for (const std::string& text :
         {std::string("{\"Metrics\": ["), std::string("{}"), std::string(100'000, '[')})
        EXPECT_TRUE(test::error_of([&] { load(text); }).starts_with(directory_ / "metrics.json"));
}

TEST(PerfmonDirectory, MustHoldAMapFile) {
    const std::string message =
        test::error_of([] { events_of("GenuineIntel-6-8F", "core", "/nonexistent"); });
    EXPECT_TRUE(message.starts_with("cannot read /nonexistent/mapfile.csv")) << message;
}

}  // namespace
}  // namespace sepia::pmu
