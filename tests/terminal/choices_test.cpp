#include <future>

#include "tests/terminal/user.h"

namespace sepia::terminal {
namespace {

TEST(Strip, ShowsWhenTheChosenSamplesWereTaken) {
    User user(sixty_thirty_ten());
    user.width = 32;  // Too narrow for labels: 30 steps.
    EXPECT_EQ(user.look().line(2), " " + std::string(30, '#'));
    EXPECT_EQ(user.type("fstack=b\n").look().line(2).substr(19), std::string(9, '#'));
}

TEST(Strip, ChoosesARangeWhichCanBeMovedAndCleared) {
    User user(sixty_thirty_ten());
    user.width = 72;  // 50 steps of 20 ms.
    user.press({'t', key::kEnd, ' ', key::kLeft, key::kLeft, key::kLeft, key::kLeft, key::kEnter});
    EXPECT_SHOWS(user, "0.100 s of CPU time in 100 samples 0.900 to 1.000 s\n");
    EXPECT_EQ(user.row(), "100.0% 0.100 s 100.0% c_copy libc.so.6");
    EXPECT_SHOWS(user.type("<"), "0.800 to 0.900 s\n");
    EXPECT_EQ(user.row(), "100.0% 0.100 s 100.0% spin app");
    EXPECT_SHOWS(user.type(">>"), "0.900 to 1.000 s\n");
    EXPECT_SHOWS(user.type("x"), "in 1,000 samples\n");
}

TEST(Strip, ZoomsInToSingleSamples) {
    User user(sixty_thirty_ten());
    user.width = 72;
    EXPECT_SHOWS(user.type("tGz"), "The cursor is at 0.980000 to 0.980400 s");
    EXPECT_SHOWS(user.type("\n"), "0.001 s of CPU time in 1 sample ");
}

TEST(Activity, SpreadsAWeightOverItsTimeAndLeavesOutWhatIsBeyondTheAxis) {
    Activity activity{{1000, 2000}, std::vector<double>(4)};
    activity.add(500, 1500, 100);
    activity.add(1875, 1875, 7);
    activity.add(2000, 3000, 1000);
    EXPECT_EQ(std::vector<float>(activity.steps.begin(), activity.steps.end()),
              (std::vector<float>{25, 25, 0, 7}));
}

TEST(Threads, AreOfferedByWeightAndNarrowAFilterOfTheSameKey) {
    User user(sources_of({sixty_thirty_ten().part}), {.query = {.filters = {parse_filter("thread=*")}}});
    EXPECT_SHOWS(user.type("T"),
                 "> * 100.0% 1.000 s all\n90.0% 0.900 s thread app (10)\n10.0% 0.100 s thread worker (11)\n");
    EXPECT_EQ(user.type("G\n").row(), "100.0% 0.100 s 100.0% c_copy libc.so.6");
    EXPECT_SHOWS(user, "thread worker (11)");
}

TEST(Threads, OfDifferentRanksStayApartThoughTheirIdsAreTheSame) {
    MadePart first;
    MadePart second;
    first.add("main compute", 300);
    second.add("main idle", 100);
    first.part.run.rank = 0;
    second.part.run.rank = 1;
    User user(sources_of({first.part, second.part}));
    EXPECT_SHOWS(user.type("T"),
                 "75.0% 0.300 s rank 0\n25.0% 0.100 s rank 1\n75.0% 0.300 s thread app (10), rank 0\n");
    EXPECT_EQ(user.type("G\n").row(), "100.0% 0.100 s 100.0% idle app");
}

TEST(Weights, AreThoseOfTheResult) {
    MadePart made = sixty_thirty_ten();
    made.part.events.push_back({.name = "page-faults", .period = 7});
    made.part.events.push_back({.name = "blocked", .state = result::ThreadState::blocked});
    made.next = {.period = 7, .event = 1};
    made.add("main touch", 3);
    made.next = {.period = 2 * kSecond, .event = 2};
    made.add("main c_sleep", 1);
    User user(made);
    EXPECT_SHOWS(user.type("w"),
                 "> * CPU time, by cpu-clock\npage-faults\nwait time\nwall time\nsamples of cpu-clock\n");
    EXPECT_EQ(user.type("j\n").row(), "100.0% 21 100.0% touch app");
    EXPECT_EQ(user.type("wj\n").row(), "100.0% 2.000 s 100.0% c_sleep libc.so.6");
    EXPECT_SHOWS(user, "2.000 s of wait time");
}

TEST(Frames, SystemCodeCanBeChargedToItsCaller) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("oj\n"), "10.0% 0.100 s 10.0% work app\n");
    EXPECT_SHOWS(user, "user-only");
    EXPECT_HIDES(user, "c_copy");
}

TEST(Filters, AMistakeIsExplainedAndCanBeTakenBack) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("flibc\n"), "--filter takes KEY=VALUE");
    EXPECT_SHOWS(user.press({key::control('U')}).type("modle=libc\n"), "unknown key 'modle'");
    EXPECT_SHOWS(user.press({key::kEscape}), "spin");
    EXPECT_SHOWS(user.type("fmodule=none\n"), "Nothing is left of the samples.");
    EXPECT_SHOWS(user, "no sample matches 'none'");
}

TEST(Filters, OneKeyKeepsTheStacksOfAFunction) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("/work\nF"), "0.100 s of CPU time in 100 samples stack=work\n");
}

TEST(Warnings, OfTheSummaryAreOnEveryScreen) {
    MadePart made = sixty_thirty_ten();
    made.part.run.lost_samples = 1000;
    User user(made);
    EXPECT_SHOWS(user, "Warning (!): 50.0% of the samples were lost");
    EXPECT_SHOWS(user.type("5"), "Warning (!): 50.0% of the samples were lost");
    EXPECT_SHOWS(user.type("!"), "--stacks fp.");
}

// Holds the reading lane, as a large result would.
TEST(SlowWork, HoldsUpNoKeyAndShowsNoFiguresOfAnotherChoice) {
    User user(sixty_thirty_ten());
    user.type("fthread=worker").look();
    std::promise<void> gate;
    user.browser.model().workers().add(Lane::reading,
                                       [opened = gate.get_future().share()] { opened.wait(); });
    user.browser.press(key::kEnter);
    Canvas canvas(80, 24, false);
    user.browser.draw(canvas);
    gate.set_value();
    EXPECT_EQ(canvas.line(1), "thread=worker");
    EXPECT_EQ(canvas.line(5), " Reading the samples...");
    EXPECT_EQ(user.row(), "100.0% 0.100 s 100.0% c_copy libc.so.6");
}

TEST(SlowWork, AResultWithStoredTotalsIsListedBeforeItsTreeIsMade) {
    MadePart made = sixty_thirty_ten();
    made.part.function_totals = {{0, made.part.locations[made.location("spin")].function, 900,
                                  900 * kMillisecond, 900 * kMillisecond}};
    Model model(sources_of({made.part}), {});
    model.functions();
    model.workers().wait_until_idle(100 * kSecond);
    ASSERT_TRUE(model.functions());
    EXPECT_FALSE(model.functions()->has_tree());
    model.tree();
    model.workers().wait_until_idle(100 * kSecond);
    ASSERT_TRUE(model.tree());
    const FunctionMark spin =
        model.functions()->mark(model.functions()->functions(Order::self).front().frame);
    EXPECT_EQ(model.tree()->name(model.tree()->find(spin).value()), "spin");
}

}  // namespace
}  // namespace sepia::terminal
