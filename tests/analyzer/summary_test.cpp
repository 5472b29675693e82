#include "analyzer/reports/summary.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analyzer/reports/starvation.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

using nlohmann::json;
using result::StackRoot;

json summary(const Parts& parts) {
    return json::parse(rendered(summary_report, parts, {.format = Format::json}));
}

std::string remarks(const MadePart& made) {
    const json all = summary(made.parts());
    return all["warnings"].dump() + all["notes"].dump();
}

TEST(Summary, OfASoundRunHasItsFiguresAndNoRemarks) {
    MadePart made = sixty_thirty_ten();
    made.part.run.collector_time = 20 * kMillisecond;
    const json all = summary(made.parts());
    const json expected{{"backend", "perf"},      {"samples", 1000},     {"lost_samples", 0},
                        {"elapsed_seconds", 1},   {"cpu_seconds", 1},    {"complete_stacks", 1},
                        {"cpu_time_coverage", 1}, {"achieved_hz", 1000}, {"collector_cpu_seconds", 0.02}};
    for (const auto& [key, value] : expected.items()) EXPECT_EQ(all.at(key), value) << key;
    EXPECT_EQ(all["rows"][0]["function"], "spin");
    EXPECT_EQ(remarks(made), "[][]");
    EXPECT_TRUE(rendered(summary_report, Parts("my run", {made.part})).ends_with(" -r 'my run'\n"));
}

TEST(Summary, LeavesKernelOnlySamplesOutOfTheShareOfCompleteStacks) {
    MadePart made;
    made.add("main f", 300);
    made.add("f", 100, StackRoot::no_frame_pointer);
    made.add("do_exit", 500, StackRoot::kernel_only);
    EXPECT_EQ(summary(made.parts())["complete_stacks"], 0.75);
    EXPECT_EQ(summary(made.parts())["truncated_stacks"],
              json::parse(R"([{"reason":"no_frame_pointer","samples":100}])"));
    EXPECT_PRED2(contains, remarks(made), "25.0% of the stacks are truncated (code without frame pointers)");
    made.part.run.stacks = result::StackMode::none;
    EXPECT_EQ(summary(made.parts())["complete_stacks"], nullptr);
}

TEST(Summary, NamesTheCauseOfLowCoverage) {
    MadePart made = sixty_thirty_ten();
    made.part.run.system_time = kSecond;
    EXPECT_EQ(summary(made.parts())["cpu_time_coverage"], 0.5);
    EXPECT_PRED2(contains, remarks(made), "ended within a sampling period");

    made.part.run.lost_samples = 1000;
    EXPECT_PRED2(contains, remarks(made), "Lost samples stand for about 1.000 s");
    EXPECT_FALSE(contains(remarks(made), "ended within"));

    made.part.run.lost_samples = 0;
    made.part.events[0].kernel = false;
    EXPECT_PRED2(contains, remarks(made), "1.000 s in the kernel was not sampled");
    EXPECT_FALSE(contains(remarks(made), "ended within"));
}

TEST(Summary, CapsCoverageAndLeavesItNullWhereUnknown) {
    MadePart made = sixty_thirty_ten();
    made.part.run.user_time = kSecond / 2;
    EXPECT_EQ(summary(made.parts())["cpu_time_coverage"], 1);
    EXPECT_PRED2(contains, remarks(made), "stand for 1.000 s, but the kernel charged the target 0.500 s");
    made.part.events[0].measures_cpu_time = false;
    EXPECT_EQ(summary(made.parts())["cpu_time_coverage"], nullptr);
    made.part.events[0].measures_cpu_time = true;
    made.part.run.user_time.reset();
    EXPECT_EQ(summary(made.parts())["cpu_time_coverage"], nullptr);
}

TEST(Summary, CountsTimeOnceWhereTwoEventsCarryIt) {
    MadePart made = sixty_thirty_ten();
    made.part.events.push_back({.name = "cycles", .frequency = 1000, .measures_cpu_time = true});
    made.next.event = 1;
    made.add("f", 1000);
    EXPECT_EQ(summary(made.parts())["samples"], 2000);
    EXPECT_EQ(summary(made.parts())["sampled_seconds"], 1);
}

TEST(Summary, SaysWhyThereAreOnly93Samples) {
    MadePart made;
    made.add("main f", 93);
    made.part.run.elapsed = 4 * kSecond;
    made.part.run.user_time = 93 * kMillisecond;
    made.part.run.system_time = 0;
    EXPECT_PRED2(contains, remarks(made), "mostly waited: it ran for 0.093 s of 4.000 s");
    EXPECT_PRED2(contains, remarks(made), "Too few samples");
}

TEST(Summary, TellsBlockedFromStarved) {
    const auto cause = [](Nanoseconds in_line, Nanoseconds throttled) {
        return cause_of_waiting({in_line * kMillisecond, throttled * kMillisecond}, kSecond);
    };
    EXPECT_PRED2(contains, cause(10, 0), "It was blocked");
    EXPECT_PRED2(contains, cause(300, 0),
                 "partly blocked, and partly starved of a CPU: for at least 0.300 s");
    EXPECT_PRED2(contains, cause(5000, 0), "It was starved of a CPU: for at least 1.000 s");
    EXPECT_PRED2(contains, cause(900, 0), "Other work had the CPUs");
    EXPECT_PRED2(contains, cause(900, 800), "Its cgroup was throttled for 0.800 s");
    EXPECT_EQ(cause_of_waiting({}, kSecond), "");
    EXPECT_TRUE(summary(sixty_thirty_ten().parts())["cpu_wait_seconds"].is_null());
}

TEST(Summary, NamesOnlyTheModulesWithoutSymbolsThatMatter) {
    MadePart made = sixty_thirty_ten();
    made.add("tiny", 1);
    for (const char* name : {"c_copy", "tiny"}) made.part.functions[made.location(name)].named = false;
    EXPECT_PRED2(contains, remarks(made), "missing for libc.so.6 (10.0%). To get them");
    made.part.modules[1].kind = result::ModuleKind::jit;
    EXPECT_PRED2(contains, remarks(made), "perf-PID.map");
}

TEST(Summary, AdvisesOnGeneratedCodeByItsRuntime) {
    MadePart made;
    made.add("c_compiled", 300, StackRoot::no_unwind_info);
    made.part.functions[0].named = false;
    made.part.modules[1].kind = result::ModuleKind::jit;
    made.part.processes[0].name = "node";
    EXPECT_PRED2(contains, remarks(made), "--perf-basic-prof");
    EXPECT_FALSE(contains(remarks(made), "run Java"));

    made.part.processes[0].name = "launcher";
    made.part.modules.push_back({.name = "libjvm.so"});
    EXPECT_PRED2(contains, remarks(made), "-XX:+DumpPerfMapAtExit");
    EXPECT_PRED2(contains, remarks(made), "-XX:+PreserveFramePointer");
    EXPECT_FALSE(contains(remarks(made), "--perf-basic-prof") || contains(remarks(made), "-fasynchronous"));
}

TEST(Summary, AdvisesOnTruncatedStacksByTheCodeThatTheyEndIn) {
    const auto advice = [](const char* stack) {
        MadePart made;
        made.part.modules.push_back({.name = "libjvm.so"});
        made.add(stack, 300, StackRoot::no_unwind_info);
        return remarks(made);
    };
    EXPECT_PRED2(contains, advice("native f g"), "-fasynchronous-unwind-tables");
    EXPECT_FALSE(contains(advice("native f g"), "Java"));
    EXPECT_PRED2(contains, advice("make_fcontext f g"), "where a fiber or coroutine starts");
    EXPECT_FALSE(contains(advice("make_fcontext f g"), "-fasynchronous"));
}

TEST(Summary, AdvisesOnFewSamplesByHowTheRunEnded) {
    MadePart made;
    made.add("main", 2);
    EXPECT_PRED2(contains, remarks(made), "Collect for longer");
    made.part.run.exit_status = 0;
    made.part.run.system_time = 0;
    made.part.run.user_time = 2 * kMillisecond;
    EXPECT_PRED2(contains, remarks(made), "If it starts a daemon");
    EXPECT_FALSE(contains(remarks(made), "raise -F"));
    made.part.run.user_time = 150 * kMillisecond;
    EXPECT_PRED2(contains, remarks(made), "Give the program more work, or raise -F");
}

TEST(Summary, AddsUpPartsAndGivesEachNoteOnce) {
    MadePart made = sixty_thirty_ten();
    made.part.notes = {{"The rings are small."}};
    made.part.run.lost_samples = 1;
    const json all = summary(Parts("r", {made.part, made.part}));
    EXPECT_EQ(all["cpu_seconds"], 2);
    EXPECT_EQ(all["elapsed_seconds"], 1);
    EXPECT_EQ(all["lost_samples"], 2);
    EXPECT_EQ(all["notes"], json{"The rings are small."});
}

TEST(Summary, CopesWithNoSamplesAndWithCountsAlone) {
    MadePart made;
    EXPECT_PRED2(contains, rendered(summary_report, made.parts()), "No samples were taken");
    EXPECT_EQ(summary(Parts("r", {result::Part()}))["rows"], json::array());

    made.part.events = {{.name = "instructions"}, {.name = "branches"}};
    made.part.counts = {{.value = 100, .enabled = 10, .running = 5},
                        {.repetition = 1, .value = 200, .enabled = 10, .running = 5},
                        {.event = 1, .enabled = 10}};
    const json rows = summary(made.parts())["rows"];
    EXPECT_EQ(rows[0]["count"], 300);
    EXPECT_EQ(rows[0]["counted_percent"], 50);
    EXPECT_EQ(rows[1]["count"], nullptr);
    EXPECT_EQ(remarks(made), "[][]");
}

}  // namespace
}  // namespace sepia::analyzer
