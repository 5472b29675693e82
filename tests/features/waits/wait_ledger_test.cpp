#include "features/waits/wait_ledger.h"

#include <gtest/gtest.h>

#include <map>
#include <tuple>

#include "common/result/feature_table.h"
#include "features/tasks/task_ledger.h"
#include "tests/features/collected.h"

namespace sepia::collector {
namespace {

using Switch = SwitchRecord::Kind;
using result::ThreadState;

// The parameter says which of the two ledgers comes first.
class Waited : public testing::TestWithParam<bool> {
protected:
    static std::vector<OpenLedger> ledgers() {
        std::vector<OpenLedger> both{open_ledger<waits::WaitLedger>, open_ledger<tasks::TaskLedger>};
        if (GetParam()) std::swap(both[0], both[1]);
        return both;
    }

    void switches(uint64_t microseconds, Switch kind) {
        run_.batch.waits.switches.push_back({microseconds * kMicrosecond, kPid, kPid, kind});
    }

    void is_seen_sleeping(uint64_t microseconds) {
        WaitSnapshot snapshot{
            .time = microseconds * kMicrosecond, .pid = kPid, .tid = kPid, .kind = "sleep", .is_whole = true};
        snapshot.user.registers.fill(0x1234);
        run_.batch.waits.snapshots.push_back(snapshot);
    }

    void begins_task(uint64_t microseconds, const std::string& name) {
        run_.task(microseconds, AnnotationRecord{.kind = AnnotationRecord::Kind::task_begin, .name = name});
    }

    // In microseconds, by labels.
    static std::map<std::string, uint64_t> blocked_in(const result::Part& part) {
        std::map<std::string, uint64_t> times;
        for (const result::Sample& sample : test::samples_of(part)) {
            if (part.events[sample.event].state == ThreadState::blocked)
                times[test::path_of(part, sample.labels)] += sample.period / kMicrosecond;
        }
        return times;
    }

    using Times = std::map<std::string, uint64_t>;
    static constexpr uint32_t kPid = test::Collected::kPid;
    test::Collected run_{ledgers(), {{.state = ThreadState::blocked}, {.state = ThreadState::runnable}}};
};

TEST_P(Waited, TheThreeStatesAddUpToTheThreadsLife) {
    switches(10, Switch::born);
    switches(13, Switch::runs);
    switches(1000, Switch::blocks);
    switches(3000, Switch::woken);
    switches(3005, Switch::runs);
    switches(4000, Switch::gone);
    const result::ThreadTime life = run_.end_part(5000).thread_times.at(0);
    EXPECT_EQ(life.runnable, 8 * kMicrosecond);
    EXPECT_EQ(life.blocked, 2000 * kMicrosecond);
    EXPECT_EQ(life.running, 1982 * kMicrosecond);
    EXPECT_EQ(life.waits, 1);
}

TEST_P(Waited, AWaitHasTheTaskOfItsOwnTime) {
    begins_task(1, "first");
    switches(2, Switch::found_blocked);
    is_seen_sleeping(3);
    switches(10, Switch::woken);
    begins_task(20, "second");
    EXPECT_EQ(blocked_in(run_.end_part(30)), (Times{{"/first/sleep", 8}}));
}

TEST_P(Waited, AWaitAndItsTaskGoOnInTheNextPart) {
    run_.task(0, MarkRecord{"takes the first label"});
    begins_task(1, "long");
    switches(2, Switch::found_blocked);
    is_seen_sleeping(3);
    EXPECT_EQ(blocked_in(run_.end_part(10)), (Times{{"/long/sleep", 8}}));
    switches(15, Switch::woken);
    EXPECT_EQ(blocked_in(run_.end_part(20)), (Times{{"/long/sleep", 5}}));
}

TEST_P(Waited, BriefWaitsWithTheirStacksAddUpExactlyInAFewRows) {
    BlockedAt places[] = {{.kind = "sleep"}, {.kind = "other"}};
    switches(0, Switch::found_running);
    for (uint64_t round = 0; round < 10'000; ++round) {
        places[round % 2].user.registers.fill(0x1000 + round % 2);
        switches(10 * round + 1, Switch::blocks);
        run_.batch.waits.switches.back().place = &places[round % 2];
        switches(10 * round + 3 + round % 2, Switch::woken);
        switches(10 * round + 5, Switch::runs);
    }
    const result::Part part = run_.end_part(100'000);
    EXPECT_EQ(blocked_in(part), (Times{{"/sleep", 10'000}, {"/other", 15'000}}));
    EXPECT_LE(test::samples_of(part).size(), 4 * 6);  // Two places and two states, in each 20 ms.
}

TEST_P(Waited, BehindWithSnapshotsAWaitTakesTheStackOfOneOfItsLengthInALikeThread) {
    constexpr RuntimeAddress kIdle = 0x1000, kBrief = 0x2000, kElsewhere = 0x3000;
    run_.batch.waits.backlog = kSecond;
    Nanoseconds now = 0;
    const auto waits = [&](uint32_t tid, Nanoseconds length, RuntimeAddress seen_at = 0) {
        run_.batch.waits.switches.push_back({now, kPid, tid, Switch::found_blocked});
        WaitSnapshot snapshot{.time = now + 1, .pid = kPid, .tid = tid, .kind = "sleep", .is_whole = true};
        snapshot.user.registers.fill(seen_at);
        if (seen_at != 0) run_.batch.waits.snapshots.push_back(snapshot);
        run_.batch.waits.switches.push_back({now += length, kPid, tid, Switch::woken});
    };
    waits(kPid, 750 * kMillisecond, kIdle);
    waits(kPid, 25 * kMillisecond, kBrief);
    waits(kPid + 1, 750 * kMillisecond, kIdle);
    waits(kPid + 1, 26 * kMillisecond);
    waits(kPid + 1, 740 * kMillisecond);
    waits(kPid + 2, 750 * kMillisecond, kElsewhere);
    waits(kPid + 2, 27 * kMillisecond);

    const result::Part part = run_.end_part(now / kMicrosecond);
    std::map<std::tuple<uint32_t, uint64_t, std::string>, Nanoseconds> found;
    for (const result::Sample& sample : test::samples_of(part)) {
        const std::string labels = test::path_of(part, sample.labels);
        const uint64_t address = labels.ends_with("unseen") ? 0 : part.locations[sample.leaf].address;
        if (part.events[sample.event].state == ThreadState::blocked && labels != "/sleep")
            found[{part.threads[sample.thread].tid, address, labels}] += sample.period;
    }
    EXPECT_EQ(found, (decltype(found){{{kPid + 1, kBrief, "/sleep/estimated"}, 26 * kMillisecond},
                                      {{kPid + 1, kIdle, "/sleep/estimated"}, 740 * kMillisecond},
                                      {{kPid + 2, 0, "/unknown/unseen"}, 27 * kMillisecond}}));
}

TEST_P(Waited, ShortWaitsKeepTheirSharesWhenSnapshotsFavourTheLongerOnes) {
    run_.batch.waits.interval = 4 * kMillisecond;
    switches(0, Switch::found_running);
    uint64_t now = 0;
    const auto waits = [&](uint64_t length, const char* kind, bool is_met) {
        switches(now + 1, Switch::blocks);
        if (is_met) {
            is_seen_sleeping(now + 2);
            run_.batch.waits.snapshots.back().kind = kind;
            run_.batch.waits.snapshots.back().unwatched = 4 * kMillisecond;
        }
        switches(now += 1 + length, Switch::runs);
    };
    // Fair looks would meet one of the brief ones in 25.
    for (int round = 0; round < 1000; ++round) {
        waits(160, "sleep", round % 250 == 0);
        waits(660, "other", round % 5 == 0);
    }
    Times times = blocked_in(run_.end_part(now));
    EXPECT_EQ(times["/sleep"] + times["/sleep/estimated"], 160'000);
    EXPECT_EQ(times["/other"] + times["/other/estimated"], 660'000);
}

TEST_P(Waited, AThreadThatEndsWithItsProcessWasNotWoken) {
    run_.batch.waits.names_wakers = true;
    BlockedAt place{.kind = "sleep"};
    place.user.registers.fill(0x1000);
    switches(0, Switch::found_running);
    for (const uint64_t start : {1000, 20'000}) {
        switches(start, Switch::blocks);
        run_.batch.waits.switches.back().place = &place;
        switches(start * 3, Switch::woken);
        switches(start * 3 + 5, Switch::runs);
    }
    switches(60'010, Switch::killed);
    switches(60'020, Switch::gone);
    EXPECT_EQ(blocked_in(run_.end_part(70'000)),
              (Times{{"/sleep/[timer or interrupt]", 2000}, {"/sleep/[not woken]", 40'000}}));
}

TEST_P(Waited, EveryWaitIsCountedInAFewRowsAndLongOnesStandAlone) {
    BlockedAt place{.kind = "sleep"};
    place.user.registers.fill(0x1000);
    switches(0, Switch::found_running);
    uint64_t now = 0;
    for (uint64_t round = 0; round < 10'000; ++round) {
        switches(now + 1, Switch::blocks);
        run_.batch.waits.switches.back().place = &place;
        switches(now += 1 + (round % 2500 == 7 ? 6000 : 2 + round % 5), Switch::runs);
    }
    const auto rows = result::read_rows<result::Waits>(run_.end_part(now));
    uint64_t count = 0;
    Nanoseconds total = 0;
    for (const result::Waits& row : rows) {
        count += row.count;
        total += row.length + row.others;
    }
    EXPECT_EQ(count, 10'000);
    EXPECT_EQ(total, (now - 10'000) * kMicrosecond);
    EXPECT_EQ(std::ranges::count(rows, 6 * kMillisecond, &result::Waits::length), 4);
    EXPECT_EQ(rows.size(), 4 + 5);
}

TEST_P(Waited, AStretchRunsFromAWaitOrATurnOfItsLoopToTheNext) {
    switches(0, Switch::found_running);
    switches(10'000, Switch::blocks);  // Start-up is between no two waits,
    switches(11'000, Switch::runs);
    switches(13'000, Switch::preempted);
    switches(17'000, Switch::runs);
    switches(18'000, Switch::turns_loop);
    switches(18'500, Switch::turns_loop);
    switches(21'500, Switch::blocks);
    switches(22'000, Switch::runs);
    switches(40'000, Switch::gone);  // and neither is the end.
    std::vector<std::array<uint64_t, 3>> found;
    for (const result::Stretch& row : result::read_rows<result::Stretch>(run_.end_part(50'000)))
        found.push_back({row.start_microseconds, row.microseconds, row.running_microseconds});
    EXPECT_EQ(found, (decltype(found){{11'000, 7000, 3000}, {18'500, 3000, 3000}}));
}

TEST_P(Waited, AWaitAcrossTwoPartsIsCutInEach) {
    switches(0, Switch::found_running);
    switches(1000, Switch::blocks);
    is_seen_sleeping(2000);
    const result::Waits first = result::read_rows<result::Waits>(run_.end_part(30'000)).at(0);
    switches(50'000, Switch::runs);
    const result::Waits second = result::read_rows<result::Waits>(run_.end_part(60'000)).at(0);
    EXPECT_EQ(std::pair(first.length, first.timing), std::pair(29 * kMillisecond, result::Timing::cut));
    EXPECT_EQ(std::pair(second.length, second.timing), std::pair(20 * kMillisecond, result::Timing::cut));
}

INSTANTIATE_TEST_SUITE_P(InEitherOrder, Waited, testing::Bool());

}  // namespace
}  // namespace sepia::collector
