// The stored form of MPI calls gives back what went in, is small, and refuses damage.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "features/mpi/trace/calls.h"

namespace sepia::features::mpi {
namespace {

constexpr CallReader::Limits kStoredLimits{.sites = 300, .communicators = 5};

using CallFields = std::tuple<uint32_t, bool, Nanoseconds, Nanoseconds, Nanoseconds, uint64_t, uint64_t,
                              std::vector<Message>>;

CallFields fields_of(const Call& call) {
    return {call.site,   call.is_idle, call.enter, call.leave,
            call.inside, call.count,   call.bytes, {call.messages.begin(), call.messages.end()}};
}

std::vector<CallFields> read_stored(const std::vector<result::Chunk>& chunks,
                                    CallReader::Limits limits = kStoredLimits) {
    std::vector<const result::Chunk*> pointers;
    pointers.reserve(chunks.size());
    for (const result::Chunk& chunk : chunks) pointers.push_back(&chunk);
    CallReader reader(pointers, limits);
    std::vector<CallFields> calls;
    for (Call call; reader.next(call);) calls.push_back(fields_of(call));
    return calls;
}

result::Chunk chunk_of(const std::vector<Call>& calls) {
    CallEncoder encoder;
    for (const Call& call : calls) encoder.add(call);
    return encoder.take({.rank = 7, .thread = 3});
}

RC_GTEST_PROP(StoredMpiCalls, ComeBackAsTheyWentInWhereverChunksEnd, (uint64_t seed, uint8_t count)) {
    std::mt19937_64 random(seed);
    const auto of_any_width = [&](unsigned bits) {
        return random() >> (63 - random() % bits) >> (random() & 1);
    };
    CallEncoder encoder;
    std::vector<result::Chunk> chunks;
    std::vector<CallFields> expected;
    for (Nanoseconds now = 0; expected.size() < count;) {
        Call call{.site = static_cast<uint32_t>(random() % kStoredLimits.sites),
                  .is_idle = random() % 4 == 0,
                  .enter = now += of_any_width(45),
                  .leave = now += of_any_width(45),
                  .bytes = of_any_width(64)};
        call.inside = (call.leave - call.enter) / (call.is_idle ? 3 : 1);
        call.count = call.is_idle ? of_any_width(64) : 1;
        std::vector<Message> messages(random() % 4);
        for (Message& message : messages) {
            message = {.step = static_cast<Step>(random() % 11),
                       .communicator = static_cast<uint32_t>(random() % kStoredLimits.communicators),
                       .peer = static_cast<int32_t>(of_any_width(24)) + kNoRank,
                       .tag = static_cast<int32_t>(of_any_width(31)) + kAny,
                       .bytes = of_any_width(64),
                       .received_bytes = of_any_width(64),
                       .request = random() % 2 * of_any_width(64)};
            message.site = message.request != 0 ? random() % kStoredLimits.sites : call.site;
        }
        call.messages = messages;
        encoder.add(call);
        expected.push_back(fields_of(call));
        if (random() % 9 == 0 || expected.size() == count) chunks.push_back(encoder.take({}));
    }
    RC_ASSERT(read_stored(chunks) == expected);
}

TEST(StoredMpiCalls, AnUnfinishedCallCountsOnlyAsTheLast) {
    const Call waiting{.site = 1, .is_unfinished = true, .enter = 10, .leave = 20, .inside = 10};
    const Call done{.site = 1, .enter = 10, .leave = 50, .inside = 40};
    EXPECT_EQ(read_stored({chunk_of({waiting}), chunk_of({done})}), std::vector{fields_of(done)});
    EXPECT_EQ(read_stored({chunk_of({waiting}), chunk_of({waiting})}), std::vector{fields_of(waiting)});
}

TEST(StoredMpiCalls, AnExchangeWithIrregularTimesAndSizesTakesUnderEightBytesACall) {
    std::mt19937_64 random(1);
    CallEncoder encoder;
    Nanoseconds now = 0;
    for (uint64_t request = 1; !encoder.is_full(); ++request) {
        const uint64_t bytes = 8000 + 8 * (random() % 100);
        const auto peer = static_cast<int32_t>(request % 6);
        const Message messages[] = {{Step::post, 0, peer, 0, 16000, 0, request, 0},
                                    {Step::send, 0, peer, 0, bytes, 0, 0, 1},
                                    {Step::receive, 0, peer, 0, 16800 - bytes, 0, request, 0}};
        for (uint32_t site = 0; site < 3; ++site) {
            encoder.add({.site = site,
                         .enter = now += random() % 100'000,
                         .leave = now += random() % 10'000,
                         .bytes = site == 1 ? bytes : 0,
                         .messages = {&messages[site], 1}});
        }
    }
    const result::Chunk chunk = encoder.take({});
    EXPECT_LT(chunk.bytes.size(), 8 * chunk.rows);
}

TEST(StoredMpiCalls, DamageIsRefused) {
    const result::Chunk sound = chunk_of({{.site = 9, .enter = 5, .leave = 8}});
    EXPECT_EQ(head_of(sound).rank, 7);
    EXPECT_THROW(read_stored({sound}, {.sites = 9}), Error);
    EXPECT_THROW(read_stored({{2, sound.bytes}}), Error);
    for (size_t size = 0; size < sound.bytes.size(); ++size)
        EXPECT_THROW(read_stored({{1, sound.bytes.substr(0, size)}}), Error) << size;
}

}  // namespace
}  // namespace sepia::features::mpi
