#include <gtest/gtest.h>

#include <random>

#include "analyzer/query/idle.h"
#include "common/result/feature_table.h"
#include "common/result/waits.h"
#include "features/latency/findings.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer::latency {
namespace {

using Names = std::vector<std::string>;
using Labels = std::vector<std::pair<std::string, std::string>>;
using result::waits::kLock, result::waits::kPipe, result::waits::kSleep;

const Labels kReadsSocket{{"wait", kPipe}, {"syscall", "read"}, {"target", "10.0.0.1:80"}};
const Labels kAwaitsEvents{{"wait", kPipe}, {"syscall", "epoll_wait"}};
const Labels kUnmet{{"wait", "unknown"}, {"basis", "unseen"}};

class Latency : public testing::Test {
protected:
    Latency() {
        made_.part.run.elapsed = 100 * kSecond;
        made_.part.events.push_back(
            {.name = "blocked", .unit = EventUnit::nanoseconds, .state = result::ThreadState::blocked});
    }

    result::LabelId label(const Labels& labels) {
        result::LabelId id = result::kNoLabel;
        for (const auto& [key, value] : labels) {
            made_.part.labels.push_back({key, value, id});
            id = made_.part.labels.size() - 1;
        }
        return id;
    }

    // With its samples. Times are in milliseconds.
    result::Waits& waits(result::ThreadId thread, std::string_view stack, const Labels& labels, double start,
                         double length, uint64_t count = 1) {
        const auto each = static_cast<Nanoseconds>(length * kMillisecond);
        made_.next = {.microseconds = static_cast<uint64_t>(start * 1000),
                      .period = each * count,
                      .thread = thread,
                      .event = 1,
                      .labels = label(labels)};
        const result::Sample sample = made_.next;
        made_.add(stack, 1);
        return rows_.emplace_back(result::Waits{.count = count,
                                                .others = each * (count - 1),
                                                .start_microseconds = sample.microseconds,
                                                .length = each,
                                                .thread = thread,
                                                .callers = made_.next.callers,
                                                .leaf = made_.next.leaf,
                                                .labels = sample.labels});
    }

    void runs(result::ThreadId thread, std::string_view stack, uint64_t start, size_t length) {
        made_.next = {.microseconds = start * 1000 + 500,
                      .period = kMillisecond,
                      .cpu_time = kMillisecond,
                      .thread = thread};
        made_.add(stack, length);
    }

    const result::Part& part() {
        result::replace_rows<result::Waits>(rows_, made_.part);
        result::replace_rows<result::Stretch>(stretches_, made_.part);
        return made_.part;
    }

    static Findings find_in(const Parts& parts, const Query& query = {}) {
        Findings findings = survey(parts, query, 10);
        explain(parts, query, 10, findings);
        return findings;
    }

    Findings find(const Query& query = {}) { return find_in(Parts("r000tr", {part()}), query); }

    MadePart made_;
    std::vector<result::Waits> rows_;
    std::vector<result::Stretch> stretches_;
};

TEST_F(Latency, ASiteHasItsPercentilesAndIdleThreadsComeLast) {
    waits(1, "c_clone pool c_pthread_cond_wait", {{"wait", kLock}, {"lock", "queue"}}, 0, 9000);
    waits(0, "main fetch c_read", kReadsSocket, 0, 1, 980);
    waits(0, "main fetch c_read", kReadsSocket, 1000, 4, 17);
    for (const int start : {2000, 3000, 4000})
        waits(0, "main retry fetch c_read", kReadsSocket, start, 50 + start / 1000.0);
    Findings findings = find();
    ASSERT_EQ(findings.sites.size(), 2);
    Site& site = findings.sites[0];
    EXPECT_EQ(site.stack.function, "fetch");
    EXPECT_EQ(site.lengths.count(), 1000);
    EXPECT_EQ(site.total, (980 + 68 + 159) * kMillisecond);
    EXPECT_EQ(site.lengths.percentile(50), kMillisecond);
    EXPECT_EQ(site.lengths.percentile(99), 4 * kMillisecond);
    EXPECT_TRUE(findings.sites[1].is_idle);
    EXPECT_EQ(findings.longest.at(0).row.length, 54 * kMillisecond);
    EXPECT_EQ(findings.longest.at(0).stack.names, (Names{"main", "retry", "fetch", "c_read"}));
    EXPECT_EQ(findings.targets.at("10.0.0.1:80").waits, 1000);
    EXPECT_EQ(find({.filters = {parse_filter("idle=yes")}}).longest.at(0).cause.target, "queue");
    EXPECT_EQ(find({.filters = {parse_filter("stack=retry")}}).sites.at(0).lengths.count(), 3);
    // A wait that reaches into the range is whole.
    const Findings later = find({.time = parse_time_range("3.01:3.02")});
    ASSERT_EQ(later.longest.size(), 1);
    EXPECT_EQ(later.longest[0].row.length, 53 * kMillisecond);
}

TEST_F(Latency, OnlyWaitingForWorkIsIdle) {
    const auto is_idle = [this](std::string_view stack, const Labels& labels) {
        const result::Waits row = waits(0, stack, labels, 0, 1);
        return IdleWaits(made_.part).holds(row.callers, row.leaf, row.labels);
    };
    EXPECT_TRUE(is_idle("main c_epoll_wait", kAwaitsEvents));
    EXPECT_TRUE(is_idle("main c_epoll_wait", {{"wait", kPipe}}));  // As the first release had it.
    EXPECT_TRUE(is_idle("main c_poll", {{"wait", kPipe}, {"syscall", "poll"}}));
    EXPECT_TRUE(is_idle("main c_join", {{"wait", result::waits::kJoin}, {"syscall", "futex"}}));
    EXPECT_TRUE(is_idle("main std::sync::mpsc::Receiver<T>::recv c_syscall", {{"wait", kLock}}));
    EXPECT_FALSE(
        is_idle("main ReentrantReadWriteLock$WriteLock.lock c_pthread_cond_wait", {{"wait", kLock}}));
    EXPECT_FALSE(is_idle("main c_read", kReadsSocket));
    EXPECT_FALSE(is_idle("main accept c_read", {{"wait", kPipe}}));
    EXPECT_FALSE(is_idle("main c_poll", {{"wait", kPipe}, {"syscall", "poll"}, {"target", "10.0.0.1:80"}}));
    EXPECT_FALSE(is_idle("main c_poll", {{"wait", kSleep}, {"syscall", "poll"}}));
    EXPECT_FALSE(is_idle("main c_pthread_mutex_lock", {{"wait", kLock}}));
    EXPECT_FALSE(is_idle("main c_pthread_cond_wait c_pthread_mutex_cond_lock", {{"wait", kLock}}));
    EXPECT_FALSE(is_idle("main c_pthread_cond_timedwait", {{"wait", result::waits::kGil}}));
    EXPECT_FALSE(is_idle("main c_pthread_cond_wait", {{"task", "request"}, {"wait", kLock}}));
}

TEST_F(Latency, AnyQueryCanLeaveOutIdleTimeAlsoWithoutSystemCode) {
    waits(1, "c_clone pool c_pthread_cond_wait", {{"wait", kLock}}, 0, 900);
    waits(0, "main fetch c_read", kReadsSocket, 0, 100);
    const Parts parts("r000tr", {part()}, FrameView::mixed, {.mode = CallStackMode::user_only});
    EXPECT_EQ(run_query(parts, {.weight = Weight::wait, .filters = {parse_filter("idle=no")}})
                  .series[0]
                  .selected.weight,
              100 * kMillisecond);
    EXPECT_TRUE(run_query(parts, {.weight = Weight::wait})
                    .warnings.at(0)
                    .text.starts_with("90% of this time is idle"));
    const Findings findings = find_in(parts);
    ASSERT_EQ(findings.longest.size(), 1);
    EXPECT_EQ(findings.longest[0].stack.names, (Names{"main", "fetch"}));
}

TEST_F(Latency, WaitsThatWereNotSeenGoToTheSitesOfTheirLength) {
    waits(0, "main brief c_read", kReadsSocket, 0, 0.1);
    waits(0, "main longer c_read", kReadsSocket, 10, 3, 50);
    waits(0, "[short]", kUnmet, 200, 0.1, 999);
    waits(0, "[short]", kUnmet, 400, 3, 50);
    waits(1, "[short]", kUnmet, 400, 3, 7);
    std::map<std::string, std::pair<uint64_t, Nanoseconds>> found;
    for (const Site& site : find().sites)
        found[site.stack.function + (site.is_estimated ? "~" : "")] = {site.lengths.count(), site.total};
    EXPECT_EQ(found, (decltype(found){{"brief~", {1000, 100 * kMillisecond}},
                                      {"longer~", {100, 300 * kMillisecond}},
                                      {"[short]", {7, 21 * kMillisecond}}}));
}

TEST_F(Latency, AHoldersSleepIsShownWithTheWaitThatItCaused) {
    waits(0, "main save c_sleep", {{"wait", kSleep}}, 5, 200);
    runs(0, "main other", 205, 500);
    waits(1, "work look_up c_lock", {{"wait", kLock}, {"lock", "table"}}, 10, 196).owner = 1;
    const Findings findings = find();
    ASSERT_EQ(findings.longest.size(), 1);
    EXPECT_EQ(findings.longest[0].holder_stack.names, (Names{"main", "save", "c_sleep"}));
}

TEST_F(Latency, SleepsThatSetAPaceGiveWayToLongWaits) {
    for (int round = 0; round < 6; ++round)
        waits(1, "work pace c_sleep", {{"wait", kSleep}}, 1000 * round, 990);
    EXPECT_EQ(find().longest.size(), 6);
    waits(1, "work pace c_sleep", {{"wait", kSleep}}, 7000, 3000);
    waits(0, "main fetch c_read", kReadsSocket, 100, 20);
    const Findings findings = find();
    ASSERT_EQ(findings.longest.size(), 2);
    EXPECT_EQ(findings.longest[1].stack.function, "fetch");
}

TEST_F(Latency, AServersStartUpIsNoStall) {
    made_.part.run.exit_status = 0;
    stretches_ = {{.start_microseconds = 1000, .microseconds = 400'000},
                  {.start_microseconds = 500'000, .microseconds = 40'000}};
    runs(0, "main load", 1, 400);
    waits(0, "main loop c_epoll_wait", kAwaitsEvents, 401, 99);
    runs(0, "main loop handle keys match", 500, 15);
    runs(0, "main loop handle keys next", 515, 15);
    runs(0, "main loop handle keys", 530, 10);
    const Findings findings = find();
    ASSERT_EQ(findings.stalls.size(), 1);
    EXPECT_EQ(findings.stalls[0].stack.names, (Names{"main", "loop", "handle", "keys"}));
    EXPECT_TRUE(find({.filters = {parse_filter("stack=load")}}).stalls.empty());
}

TEST_F(Latency, InALoopThatNeverBlocksTheStallIsWhereTheSamplesStay) {
    const char* usual[] = {"main loop handle get", "main loop handle parse", "main loop reply"};
    std::minstd_rand random(1);
    waits(0, "main loop c_epoll_wait", kAwaitsEvents, 0, 10);
    for (uint64_t time = 10; time < 1100; ++time)
        runs(0, time >= 600 && time < 640 ? "main loop handle keys" : usual[random() % 3], time, 1);
    stretches_ = {{.start_microseconds = 10'000, .microseconds = 1'000'000}};
    const Findings findings = find();
    ASSERT_EQ(findings.stalls.size(), 1);
    EXPECT_EQ(findings.stalls[0].stack.function, "keys");
    EXPECT_NEAR(findings.stalls[0].row.microseconds, 40'000, 10'000);
    EXPECT_TRUE(findings.stalls[0].is_from_samples);
}

TEST_F(Latency, AHandlerThatWasInlinedIntoItsLoopIsOneStall) {
    waits(0, "main loop c_epoll_wait", kAwaitsEvents, 0, 10);
    for (uint64_t time = 10; time < 110; ++time)
        runs(0, time % 2 == 0 ? "main loop compare" : "main loop swap", time, 1);
    stretches_ = {{.start_microseconds = 10'000, .microseconds = 100'000}};
    EXPECT_EQ(find().stalls.at(0).row.microseconds, 100'000);
}

TEST_F(Latency, TheSlowestFramesAreComparedWithTheMedianOnesInAllThreads) {
    const result::LabelId name = label({{"frame", "draw"}});
    waits(1, "work c_epoll_wait", kAwaitsEvents, 0, 500);
    uint64_t now = 0;
    for (int frame = 0; frame < 100; ++frame) {
        const uint64_t length = frame == 70 ? 32 : 2;
        made_.part.spans.push_back(
            {result::SpanKind::frame, name, result::kEveryThread, now * 1000, length * 1000});
        runs(0, "main draw", now, 2);
        if (frame == 70) runs(0, "main collect_garbage", now + 2, 30);
        now += length;
    }
    TaskKind frames = find().tasks.at({result::SpanKind::frame, "draw"});
    EXPECT_EQ(frames.lengths.percentile(99), 2 * kMillisecond);
    EXPECT_EQ(frames.lengths.percentile(100), 32 * kMillisecond);
    ASSERT_EQ(frames.excesses.size(), 1);
    EXPECT_EQ(frames.excesses[0].stack.function, "collect_garbage");
    EXPECT_NEAR(frames.excesses[0].time, 30 * kMillisecond, kMicrosecond);
}

TEST_F(Latency, RanksShareOneClockAndEachWaitNamesItsOwn) {
    waits(0, "main fetch c_read", kReadsSocket, 100, 20);
    std::vector<result::Part> ranks{part(), part()};
    ranks[0].run.rank = 0;
    ranks[1].run.rank = 1;
    ranks[1].run.start_realtime = kSecond;
    const Parts parts("r000tr", ranks);
    EXPECT_EQ(find_in(parts).sites.at(0).lengths.count(), 2);
    const Findings findings = find_in(parts, {.filters = {parse_filter("rank=1")}});
    ASSERT_EQ(findings.longest.size(), 1);
    EXPECT_EQ(findings.longest[0].at.name.rank, 1);
    EXPECT_EQ(findings.longest[0].at.time.from, 1'100'000);
}

TEST_F(Latency, ARowThatRefersToNothingIsRefused) {
    waits(0, "main fetch c_read", kReadsSocket, 100, 20).owner = 3;
    EXPECT_THROW(find(), Error);
}

}  // namespace
}  // namespace sepia::analyzer::latency
