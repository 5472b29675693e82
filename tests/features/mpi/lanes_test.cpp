// The ledger of `mpi-trace` on lanes that are written by hand.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "features/mpi/collect/trace_ledger.h"
#include "features/mpi/trace/trace.h"
#include "tests/features/collected.h"

namespace sepia::collector::mpi {
namespace {

using features::mpi::Step;

constexpr Handle kWorldHandle = 7;
constexpr uint64_t kTicksPerNanosecond = 3;

// Rank 0 of 4.
class MadeLanes {
public:
    MadeLanes() {
        tell(SEPIA_MPI_STARTED, test::Collected::kPid, 0, SepiaMpiRank{0, 4, kWorldHandle, 8, "Made"});
        tell(kClockReading, 0, 0, ClockReading{0, 0});
        tell(kClockReading, 0, 0, ClockReading{kSecond * kTicksPerNanosecond, kSecond});
    }

    void put(uint32_t lane, SepiaMpiItem kind, uint64_t value, const std::vector<uint64_t>& more = {}) {
        std::vector<uint64_t>& words = lanes_[lane];
        if (words.empty())
            words = {SEPIA_MPI_THREAD, pair_key(test::Collected::kPid + lane, test::Collected::kPid)};
        words.push_back(value << SEPIA_MPI_KIND_BITS | kind);
        words.insert(words.end(), more.begin(), more.end());
    }

    void enter(uint32_t lane, SepiaMpiFunction function, Nanoseconds time) {
        put(lane, SEPIA_MPI_ENTER, 0x1000 << SEPIA_MPI_FUNCTION_BITS | function,
            {time * kTicksPerNanosecond});
    }

    void leave(uint32_t lane, Nanoseconds time) { put(lane, SEPIA_MPI_LEAVE, time * kTicksPerNanosecond); }

    void post(uint32_t lane, Nanoseconds time, uint32_t peer, Handle request) {
        enter(lane, SEPIA_MPI_Irecv, time);
        put(lane, SEPIA_MPI_FROM, kWorldHandle, {peer, 100});
        put(lane, SEPIA_MPI_MADE, request);
        leave(lane, time + 1);
    }

    // Each stored message, by when its call ended.
    std::vector<std::tuple<Nanoseconds, Step, int32_t>> stored() {
        for (const auto& [lane, words] : lanes_) add(kLaneWords, 0, lane, std::as_bytes(std::span(words)));
        const result::Part part = collected_.end_part(kSecond / kMicrosecond);
        const features::mpi::Trace trace = features::mpi::read_trace(part);
        std::vector<std::tuple<Nanoseconds, Step, int32_t>> messages;
        for (const features::mpi::ThreadCalls& thread : trace.threads) {
            features::mpi::CallReader reader = trace.reader_of(thread);
            for (features::mpi::Call call; reader.next(call);) {
                for (const features::mpi::Message& message : call.messages)
                    messages.emplace_back((call.leave + 5) / 10 * 10, message.step, message.peer);
            }
        }
        std::ranges::sort(messages);
        return messages;
    }

private:
    void add(uint32_t kind, uint32_t pid, uint32_t tid, std::span<const std::byte> payload) {
        collected_.batch.shim_records.push_back({0, pid, tid, kind, collected_.batch.copy(payload), &kShim});
    }

    void tell(uint32_t kind, uint32_t pid, uint32_t tid, const auto& value) {
        add(kind, pid, tid, std::as_bytes(std::span(&value, 1)));
    }

    test::Collected collected_{{open_ledger<TraceLedger>}, {}, 1 << 20};
    std::map<uint32_t, std::vector<uint64_t>> lanes_;
};

TEST(MpiLanes, AHandleThatAnotherThreadGetsBeforeItsWaitReturnsIsNotMixedUp) {
    MadeLanes lanes;
    lanes.post(1, 100, 2, 55);
    lanes.enter(0, SEPIA_MPI_Wait, 200);
    lanes.post(1, 300, 3, 55);
    lanes.put(0, SEPIA_MPI_STATUS, 55, {2, 8});
    lanes.leave(0, 400);
    lanes.enter(1, SEPIA_MPI_Wait, 500);
    lanes.put(1, SEPIA_MPI_GIVEN, 55);
    EXPECT_EQ(lanes.stored(), (decltype(lanes.stored()){{100, Step::post, 2},
                                                        {300, Step::post, 3},
                                                        {400, Step::receive, 2},
                                                        {kSecond, Step::awaits_receive, 3}}));
}

TEST(MpiLanes, TicksFollowAClockWhoseRateIsSteered) {
    TickClock clock;
    clock.advance({1000, 5000});
    clock.advance({3000, 6000});
    clock.advance({7000, 7000});
    EXPECT_EQ(clock.time_of(5000), 6500);
    EXPECT_EQ(clock.time_of(7400), 7100);
    EXPECT_NEAR(clock.length_of(600), 200, 1);
}

RC_GTEST_PROP(MpiLanes, WhateverATargetWritesTheStoredTraceCanBeRead, (uint64_t seed, uint8_t count)) {
    constexpr size_t kFurtherWords[] = {1, 1, 0, 0, 1, 0, 2, 2, 3, 0, 0, 2, 2, 2};
    std::mt19937_64 random(seed);
    const auto word = [&] { return random() % 8 == 0 ? random() >> random() % 64 : random() % 9 - 1; };
    MadeLanes lanes;
    for (Nanoseconds time = 0; time < count; ++time) {
        const uint32_t lane = random() % 2;
        lanes.enter(lane, static_cast<SepiaMpiFunction>(random() % (SEPIA_MPI_Put + 1)), time);
        for (uint64_t details = random() % 5; details != 0; --details) {
            const auto kind = static_cast<SepiaMpiItem>(3 + random() % 11);
            std::vector<uint64_t> more(kFurtherWords[kind]);
            std::ranges::generate(more, word);
            if (kind == SEPIA_MPI_MEMBERS || kind == SEPIA_MPI_COMMUNICATOR) more[1] %= 100;
            lanes.put(lane, kind, random() % 2 == 0 ? kWorldHandle : word(), more);
        }
        if (random() % 20 != 0) lanes.leave(lane, random() % 300 == 0 ? random() : time);
    }
    lanes.put(0, static_cast<SepiaMpiItem>(random() % 16), word(), {word()});
    for (const auto& [time, step, peer] : lanes.stored()) RC_ASSERT(time <= 2 * kSecond);
}

}  // namespace
}  // namespace sepia::collector::mpi
