#include <gtest/gtest.h>

#include "analyzer/exports/folded.h"
#include "analyzer/reports/callstacks.h"
#include "analyzer/reports/hotspots.h"
#include "analyzer/reports/trees.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

using result::StackRoot;

// The text after the heading.
std::string body(const ReportMaker& make, const MadePart& made, const Request& request = {},
                 Screen screen = {}) {
    const std::string text = rendered(make, made.parts(), request, screen);
    return text.substr(text.find("\n\n") + 1);
}

std::string folded(const MadePart& made, const Query& query = {}) {
    Output output;
    write_folded(run_query(made.parts(), folded_query(query)), output);
    return output.text();
}

MadePart deep(size_t depth, const std::vector<std::string>& cycle) {
    std::vector<std::string> frames{"main"};
    while (frames.size() <= depth) frames.insert(frames.end(), cycle.begin(), cycle.end());
    frames.emplace_back("leaf");
    MadePart made;
    made.add_frames(frames, 10);
    return made;
}

TEST(Hotspots, ListWhereTheSamplesWereTaken) {
    EXPECT_EQ(body(hotspots_report, sixty_thirty_ten()), R"(
 Self     Time  Total  Module     Function
90.0%  0.900 s  90.0%  app        spin
10.0%  0.100 s  10.0%  libc.so.6  c_copy

Note: Left out: 5 more rows, with no samples of their own. --limit 0 shows all.
)");
}

TEST(Hotspots, HaveNoLimitInCsvUnlessAsked) {
    MadePart made;
    for (int index = 0; index < 100; ++index) made.add_frames({"f" + std::to_string(index)}, 1);
    EXPECT_EQ(text::lines(rendered(hotspots_report, made.parts(), {.format = Format::csv})).size(), 101);
    EXPECT_EQ(
        text::lines(rendered(hotspots_report, made.parts(), {.format = Format::csv, .limit = 3})).size(), 4);
    EXPECT_PRED2(contains, body(hotspots_report, made), "70 more rows, with 70.0% of the total");
}

TEST(Hotspots, SplitAFunctionByGroup) {
    MadePart made;
    made.add("main f", 3);
    made.next.thread = 1;
    made.add("f f", 1);
    EXPECT_EQ(body(hotspots_report, made, {.query = {.keys = {Key::thread, Key::function}}, .limit = 0}), R"(
 Self     Time  Total  TID  Thread  Module  Function
75.0%  0.003 s  75.0%  10   app     app     f
25.0%  0.001 s  25.0%  11   worker  app     f
 0.0%  0.000 s  75.0%  10   app     app     main
)");
}

TEST(TopDown, IndentsWhereTheTreeBranches) {
    EXPECT_EQ(body(top_down_report, sixty_thirty_ten()), R"(
Total     Time   Self  Module     Function
90.0%  0.900 s   0.0%  app        main
60.0%  0.600 s   0.0%  app        |- a
60.0%  0.600 s  60.0%  app        |  spin
30.0%  0.300 s   0.0%  app        `- b
30.0%  0.300 s  30.0%  app           spin
10.0%  0.100 s   0.0%  libc.so.6  c_clone
10.0%  0.100 s   0.0%  app        `- work
10.0%  0.100 s  10.0%  libc.so.6     c_copy
)");
}

TEST(BottomUp, KeepsTheHeaviestRowsAsATree) {
    const std::string text = body(bottom_up_report, sixty_thirty_ten(), {.limit = 6});
    EXPECT_EQ(text.substr(0, text.find("Note: Left out")), R"(
 Self     Time  Module     Function
90.0%  0.900 s  app        spin
60.0%  0.600 s  app        |- a
60.0%  0.600 s  app        |  main
30.0%  0.300 s  app        `- b
30.0%  0.300 s  app           main
10.0%  0.100 s  libc.so.6  c_copy

)");
}

TEST(Callstacks, GiveAWholeStackARow) {
    const std::string csv = rendered(callstacks_report, sixty_thirty_ten().parts(), {.format = Format::csv});
    ASSERT_EQ(text::lines(csv).size(), 4);
    EXPECT_EQ(text::lines(csv)[1], "60,0.6,spin,spin,,app,,600,\"main;a;spin\"");
}

TEST(DeepStacks, StayShortInTextAndWholeInData) {
    const MadePart made = deep(20'000, {"even", "odd"});
    for (const auto make : {top_down_report, callstacks_report}) {
        const std::string text = body(make, made);
        EXPECT_LT(text::lines(text).size(), 40);
        EXPECT_PRED2(contains, text, "... 19,978 frames of ");
        EXPECT_PRED2(contains, text, "leaf");
    }
    EXPECT_LT(text::lines(body(bottom_up_report, made)).size(), 70);
    EXPECT_EQ(text::lines(rendered(bottom_up_report, made.parts(), {.format = Format::csv})).size(), 20'003);
    EXPECT_EQ(text::split(folded(made), ';').size(), 20'003);
}

TEST(DeepStacks, ShowDirectRecursionOnceAndSaySo) {
    const std::string text = body(top_down_report, deep(1000, {"again"}));
    EXPECT_EQ(text.find("again"), text.rfind("again"));
    EXPECT_PRED2(contains, text, "calls itself is shown once");
}

TEST(DeepStacks, ThatBranchAtEveryLevelFitANarrowScreen) {
    MadePart made;
    std::vector<std::string> frames;
    for (int depth = 0; depth < 100; ++depth) {
        frames.emplace_back("side_function");
        made.add_frames(frames, 1);
        frames.back() = "a_rather_long_function_name_" + std::to_string(depth);
    }
    for (const size_t width : {40, 60, 80}) {
        const std::string text = body(top_down_report, made, {.limit = 0}, {.width = width});
        EXPECT_EQ(text::lines(text).size(), contains(text, "A wider screen also shows") ? 202 : 201);
        for (const std::string_view line : text::lines(text)) EXPECT_LE(line.size(), width) << line;
    }
}

TEST(Reports, SayThatAPartIsUnfinishedOrEmpty) {
    MadePart made = sixty_thirty_ten();
    made.part.run.state = result::State::collecting;
    for (const ReportMaker& make :
         std::vector<ReportMaker>{hotspots_report, top_down_report, bottom_up_report, callstacks_report}) {
        EXPECT_PRED2(contains, rendered(make, made.parts()), "r000hs is unfinished");
        EXPECT_PRED2(contains, rendered(make, made.parts()), "spin");
        EXPECT_PRED2(contains, rendered(make, Parts("r", {result::Part()})), "no samples");
    }
}

TEST(Folded, StartsAtTheThreadAndTheTrueRoot) {
    MadePart made = sixty_thirty_ten();
    made.add("lost leaf", 2, StackRoot::copy_too_short);
    made.add("do_exit", 1, StackRoot::kernel_only);
    EXPECT_EQ(folded(made),
              "app;main;a;spin 600\napp;main;b;spin 300\nworker;[kernel];do_exit 1\n"
              "worker;[truncated];lost;leaf 2\nworker;c_clone;work;c_copy 100\n");
}

TEST(Folded, MergesOverloadsAndKeepsOddNamesOnOneLine) {
    MadePart made;
    made.part.threads[0].name = "a;b\n";
    made.add_frames({"f<[u8; 4]>(int)"}, 1);
    made.add_frames({"f<[u8; 4]>(long)"}, 2);
    EXPECT_EQ(folded(made), "a:b\\x0a;f<[u8: 4]> 3\n");
}

TEST(Folded, LosesNoWeightToRounding) {
    MadePart made;
    made.next.cpu_time = kMillisecond / 4;
    for (int index = 0; index < 400; ++index) made.add_frames({"main", "f" + std::to_string(index)}, 1);
    const std::string text = folded(made);
    EXPECT_EQ(text::lines(text).size(), 100);
    for (const std::string_view line : text::lines(text)) EXPECT_TRUE(line.ends_with(" 1"));
    EXPECT_EQ(text::lines(folded(made, {.weight = Weight::samples})).size(), 400);
}

TEST(Folded, CountsSamplesWhereThePeriodIsFixed) {
    MadePart made;
    made.next = {.period = 5000, .cpu_time = 1234};
    made.add("f", 7);
    for (const bool is_timed : {false, true}) {
        made.part.events = {
            {.name = "cycles", .unit = EventUnit::cycles, .period = 5000, .measures_cpu_time = is_timed}};
        EXPECT_EQ(folded(made), "app;f 7\n");
    }
}

}  // namespace
}  // namespace sepia::analyzer
