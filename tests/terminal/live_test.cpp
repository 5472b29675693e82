#include <unistd.h>

#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "features/terminal/live/command_output.h"
#include "features/terminal/live/part_bytes.h"
#include "features/terminal/live/watch.h"
#include "tests/support/error_of.h"
#include "tests/terminal/user.h"

namespace sepia::terminal {
namespace {

// A collection with intervals of 10 s, which commits each second.
class Watched {
public:
    Watched()
        : user(Sources{nullptr, built_in_reports()}),
          watch(user.browser, 2 * kSecond, {directory / "saved"}, {}) {
        user.before_drawing = [this] { watch.update(); };
    }

    // With 100 samples of 10 ms in each second.
    void run(const std::string& stack, int seconds, uint64_t lost_a_second = 0) {
        for (; seconds > 0; --seconds, ++now_) {
            if (now_ % 10 == 0) {
                made_ = MadePart();
                made_.part.run.start_monotonic = made_.part.run.start_realtime = (1000 + now_) * kSecond;
                made_.next.cpu_time = 10 * kMillisecond;
            }
            for (uint64_t step = 0; step < 10; ++step) {
                made_.next.microseconds = now_ % 10 * 1'000'000 + step * 100'000;
                made_.add(stack, 10);
            }
            made_.part.run.elapsed = (now_ % 10 + 1) * kSecond;
            made_.part.run.lost_samples += lost_a_second;
            watch.add(made_.part);
        }
    }

    os::TemporaryDirectory directory;
    User user;
    Watch watch;

private:
    MadePart made_;
    uint64_t now_ = 0;
};

TEST(Top, ShowsTheLastSecondsAloneEvenAcrossIntervals) {
    Watched top;
    EXPECT_SHOWS(top.user, "There are no samples");
    top.run("main old", 10);
    top.run("main new", 1);
    EXPECT_SHOWS(top.user, "2.000 s of CPU time in 200 samples 9.00 to 11.00 s\n");
    EXPECT_SHOWS(top.user, "50.0% 1.000 s 50.0% new app\n50.0% 1.000 s 50.0% old app\n");
    top.run("main new", 1);
    EXPECT_EQ(top.user.row(), "100.0% 2.000 s 100.0% new app");
    EXPECT_HIDES(top.user, "old");
    EXPECT_EQ(top.user.type("+").row(), "60.0% 3.000 s 60.0% old app");
}

TEST(Top, HoldsStillWhilePausedOrOnAChosenRange) {
    Watched top;
    top.run("main old", 3);
    top.user.type(" ");
    top.run("main new", 3);
    EXPECT_SHOWS(top.user, "paused\n");
    EXPECT_EQ(top.user.row(), "100.0% 2.000 s 100.0% old app");
    EXPECT_EQ(top.user.type(" ").row(), "100.0% 2.000 s 100.0% new app");
    top.user.type("t:0:1\n");
    top.run("main new", 70);
    EXPECT_EQ(top.user.row(), "100.0% 1.000 s 100.0% old app");
    EXPECT_SHOWS(top.user.type(" "), "74.00 to 76.00 s\n");
}

TEST(Top, WarnsOfTheLossesOfTheSecondsThatItShows) {
    Watched top;
    top.run("main spin", 3, 100);
    EXPECT_SHOWS(top.user, "50.0% of the samples were lost");
    top.run("main spin", 2);
    EXPECT_HIDES(top.user, "lost");
}

TEST(Top, ShowsAllThatItKeptOnceTheCommandHasEnded) {
    Watched top;
    top.run("main work", 8);
    top.run("main tidy", 2);
    top.watch.end("ended with status 3");
    EXPECT_EQ(top.user.row(), "80.0% 8.000 s 80.0% work app");
    EXPECT_SHOWS(top.user, "ended with status 3\n");
}

TEST(Top, SavesJustTheSecondsThatItShows) {
    Watched top;
    top.run("main gone", 9);
    top.run("main old", 1);
    top.run("main new", 1);
    top.user.type("ss");
    const std::vector<std::string> saves = top.watch.finish_saving();
    ASSERT_EQ(saves.size(), 2);
    EXPECT_PRED2(contains, saves[0], "Saved as ");
    EXPECT_PRED2(contains, saves[1], "a result is never overwritten");

    const auto read = [&](const Choice&) { return Parts(top.directory / "saved"); };
    User reader({std::make_shared<const StoredRecording>(read, Choice()), built_in_reports()});
    EXPECT_SHOWS(reader, "50.0% 1.000 s 50.0% new app\n50.0% 1.000 s 50.0% old app\n");
    EXPECT_HIDES(reader, "gone");
    EXPECT_SHOWS(reader.type("7"), "Elapsed 2.000 s\n");
    EXPECT_EQ(reader.type("1t:1:\n").row(), "100.0% 1.000 s 100.0% new app");
}

TEST(History, KeepsAMinuteHoweverLongItRuns) {
    History history;
    result::Part part;
    part.run.elapsed = 10 * kSecond;
    for (; part.run.start_monotonic < 3600 * kSecond; part.run.start_monotonic += part.run.elapsed)
        history.add(part);
    EXPECT_EQ(history.intervals(), 6);
    EXPECT_EQ(history.recording(kSecond)->extent().from, 3540 * kSecond / kMicrosecond);
}

TEST(PartBytes, CarryAllThatAPartInMemoryHolds) {
    MadePart made = sixty_thirty_ten();
    made.inline_into("spin", "inner");
    made.part.spans.push_back({result::SpanKind::pause, result::kNoLabel, result::kEveryThread, 5, 7000});
    made.part.notes.push_back(warning("Mind this."));
    const std::string bytes = bytes_of(made.part);
    const Parts copy("r000hs", {part_from(bytes)});
    for (const ReportEntry& entry : built_in_reports()) {
        if (entry.name != std::string("summary") && entry.name != std::string("callstacks")) continue;
        EXPECT_EQ(rendered(entry.make, copy, {.format = Format::json}),
                  rendered(entry.make, made.parts(), {.format = Format::json}));
    }
    for (size_t size = 0; size < bytes.size(); size += 7)
        EXPECT_EQ(test::error_of([&] { part_from(bytes.substr(0, size)); }),
                  "the collector's samples came in part");
}

TEST(CommandOutput, KeepsItsEndAsPrintableLines) {
    int ends[2];
    ASSERT_EQ(::pipe(ends), 0);
    const os::Descriptor writer(ends[1]);
    CommandOutput output{os::Descriptor(ends[0])};
    for (int count = 0; count < 4000; ++count) os::write_all(writer.get(), std::string(999, 'x') + "\n");
    os::write_all(writer.get(), "\x1b[2J\tlast");
    output.finish();
    const std::vector<std::string> lines = output.lines();
    EXPECT_EQ(lines.size(), CommandOutput::kKeptBytes / 1000 + 2);
    EXPECT_EQ(lines.front(), "[earlier output is not kept]");
    EXPECT_EQ(lines.back(), "\\x1b[2J    last");
}

}  // namespace
}  // namespace sepia::terminal
