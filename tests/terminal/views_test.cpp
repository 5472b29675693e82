#include <fmt/format.h>

#include "tests/terminal/user.h"

namespace sepia::terminal {
namespace {

using namespace key;

TEST(Functions, AreListedByTheirOwnTimeOrByTheirTotal) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user, "1.000 s of CPU time in 1,000 samples\n");
    EXPECT_SHOWS(user,
                 "> 90.0% 0.900 s 90.0% spin app\n10.0% 0.100 s 10.0% c_copy libc.so.6\n0.0% 0.000 s 90.0% "
                 "main app\n");
    EXPECT_SHOWS(user.type("S"), "90.0% spin app\n90.0% 0.900 s 0.0% main app\n60.0% 0.600 s 0.0% a app\n");
}

TEST(Functions, ASearchNarrowsThemWhateverItsCaseAndOuterSpaces) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("/C_CO \n"), "1 found, with 10.0% self");
    EXPECT_HIDES(user, "spin");
    EXPECT_EQ(user.press({kEscape}).row(), "10.0% 0.100 s 10.0% c_copy libc.so.6");
    EXPECT_SHOWS(user, "spin");
    EXPECT_SHOWS(user.type("/libc"), "2 found");
}

TEST(Functions, AShortenedNameIsFoundAsItIsShown) {
    MadePart made;
    made.add_frames({"main", "engine::Table<std::pair<long, Row>, std::allocator<Row> >::step"}, 10);
    User user(made);
    EXPECT_SHOWS(user, "engine::Table<...>::step");
    EXPECT_SHOWS(user.type("/engine::Table<...>::step\n"), "1 found");
}

TEST(Functions, TheCursorStaysOnItsFunctionWhenTheOrderChanges) {
    User user(sixty_thirty_ten());
    EXPECT_EQ(user.type("jt:0.55:\n").row(), "22.2% 0.100 s 22.2% c_copy libc.so.6");
    EXPECT_EQ(user.type("t:0.85:\n").row(), "66.7% 0.100 s 66.7% c_copy libc.so.6");
}

TEST(Callers, AreShownWithCalleesAndCanBeWalked) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("\n"), "2 callers Module\n60.0% 0.600 s 66.7% a app\n30.0% 0.300 s 33.3% b app\n");
    EXPECT_SHOWS(user, "0 callees");
    EXPECT_EQ(user.type("jj\n").row(), "30.0% 0.300 s 0.0% b app");
    EXPECT_SHOWS(user, "1 caller Module\n30.0% 0.300 s 100.0% main app\n");
    EXPECT_SHOWS(user, "1 callee Module\n30.0% 0.300 s 100.0% spin app\n");
    EXPECT_EQ(user.press({kEscape}).row(), "90.0% 0.900 s 90.0% spin app");
    EXPECT_SHOWS(user.press({kEscape}), "[1 Functions]");
}

TEST(Callers, ShowRecursionAndCountEachSampleOnce) {
    MadePart made;
    made.add("main walk walk walk", 30);
    made.add("main walk", 10);
    User user(made);
    EXPECT_SHOWS(user.type("c"),
                 "100.0% 0.040 s 100.0% main app\n75.0% 0.030 s 75.0% walk (recursive) app\n");
}

TEST(Callers, SayWhenTheChoiceHasNoSampleOfTheFunction) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("cfthread=worker\n"), "That function is in none of the chosen samples.");
}

TEST(TopDown, OpensItsHeavyPathsAndClosesOnRequest) {
    MadePart made = sixty_thirty_ten();
    made.add("main rare deep", 1);
    User user(made);
    EXPECT_SHOWS(
        user.type("3"),
        "- main app\n59.9% 0.600 s 0.0% - a app\n59.9% 0.600 s 59.9% spin app\n30.0% 0.300 s 0.0% - b app\n");
    EXPECT_SHOWS(user, "+ rare");
    EXPECT_SHOWS(user.press({kDown, kLeft}), "+ a app\n30.0%");
    EXPECT_HIDES(user.press({kLeft, kLeft}), "rare");
    EXPECT_EQ(user.type("/deep\n").row(), "0.1% 0.001 s 0.1% deep app");
}

TEST(TopDown, StepsThroughWhatASearchFindsFromTheHeaviest) {
    User user(sixty_thirty_ten());
    EXPECT_EQ(user.type("3/spin\n").row(), "60.0% 0.600 s 60.0% spin app");
    EXPECT_SHOWS(user, "90.0% found, in 2 places");
    EXPECT_EQ(user.type("n").row(), "30.0% 0.300 s 30.0% spin app");
    EXPECT_EQ(user.type("n").row(), "60.0% 0.600 s 60.0% spin app");
}

TEST(TopDown, KeepsTheNamesOfADeepStackInView) {
    MadePart made;
    std::vector<std::string> frames(500);
    for (size_t depth = 0; depth < frames.size(); ++depth) frames[depth] = fmt::format("level{}", depth);
    made.add_frames(frames, 10);
    User user(made);
    EXPECT_EQ(user.type("3G").row(), "100.0% 0.010 s 100.0% 499 level499 app");
}

TEST(BottomUp, SplitsAFunctionsOwnTimeAmongItsCallers) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("4"), "+ spin app\n10.0% 0.100 s 10.0% + c_copy libc.so.6\n\n");
    EXPECT_SHOWS(user.press({kRight}),
                 "- spin app\n60.0% 0.600 s 66.7% + a app\n30.0% 0.300 s 33.3% + b app\n");
    EXPECT_SHOWS(user.type("*"), "- a app\n60.0% 0.600 s 100.0% main app\n30.0%");
}

TEST(Flame, BoxesAreAsWideAsTheirShares) {
    User user(sixty_thirty_ten());
    const Canvas canvas = user.type("5").look();
    EXPECT_EQ(canvas.line(6), fmt::format("[{:<70}][c_clon]", "main"));
    EXPECT_EQ(canvas.line(7), fmt::format("[{:<46}][{:<22}][work  ]", "a", "b"));
    EXPECT_SHOWS(user.press({kDown, kDown, kRight}), "30.0% total, 0.0% self, 0.300 s, at depth 2");
    EXPECT_EQ(user.press({kEnter}).look().line(8), fmt::format("[{:<78}]", "spin"));
    EXPECT_EQ(user.type("c").row(), "30.0% 0.300 s 0.0% b app");
}

TEST(Flame, MarksBoxesThatAreTooNarrowAndZoomsToReachThem) {
    MadePart made;
    made.add("main big", 900);
    for (int index = 0; index < 100; ++index) made.add(fmt::format("main small{}", index), 1);
    User user(made);
    EXPECT_SHOWS(user.type("5"), "]........\n");
    EXPECT_SHOWS(user.type("/small42\n"), "\n>small42 <\n");
}

TEST(Reports, StartWithTheSummary) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("7"), "Elapsed 1.000 s\n");
    EXPECT_SHOWS(user.type("/c_copy\n\n"), "[2 Callers]");
    EXPECT_EQ(user.row(), "10.0% 0.100 s 10.0% c_copy libc.so.6");
}

Report stalls_report(const Parts& /*parts*/, const Request& /*request*/) {
    const Table table{.columns = {{"start_seconds", "At", Style::seconds},
                                  {"seconds", "For", Style::seconds},
                                  {"tid"},
                                  {"stack"}},
                      .rows = {{{0.1, 0.2, uint64_t{10}, Value()}},
                               {{0.9, 0.05, uint64_t{11}, std::vector<std::string>{"work", "c_copy"}}}}};
    return {"stalls", {{.title = "Longest", .table = table}}};
}

TEST(Reports, ARowWithATimeLeadsToItsPlaceOnTheStripAndBack) {
    std::vector<ReportEntry> reports = built_in_reports();
    reports.push_back(
        {.name = "stalls", .purpose = "", .make = stalls_report, .browsing = {.title = "Stalls"}});
    User user(sources_of({sixty_thirty_ten().part}, reports));
    EXPECT_EQ(user.type("7lG").row(), "0.900 s 0.050 s");
    EXPECT_SHOWS(user, "stack: c_copy < work");
    EXPECT_SHOWS(user.type("\n"), "0.050 s of CPU time in 50 samples 0.9000 to 0.9500 s, thread 11\n");
    EXPECT_SHOWS(user, "100.0% 0.050 s 100.0% c_copy");
    // 58 steps from column 11 on: the range covers those from 52 to 54.
    const std::string strip = user.look().line(2);
    EXPECT_EQ(strip.find('['), 11 + 52 - 1);
    EXPECT_EQ(strip.find(']'), 11 + 54 + 1);
    EXPECT_EQ(user.press({kEscape}).row(), "0.900 s 0.050 s");
    EXPECT_SHOWS(user, "in 1,000 samples\n");
}

}  // namespace
}  // namespace sepia::terminal
