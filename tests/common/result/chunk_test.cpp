#include "common/result/chunk.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <zstd.h>

#include <random>

#include "common/os/error.h"
#include "common/result/schema.h"

namespace sepia::result {
namespace {

std::vector<uint64_t> round_trip(const std::vector<uint64_t>& values, Coding coding) {
    ChunkEncoder encoder;
    encoder.add_column("before", Coding::plain, std::vector<uint64_t>(values.size(), 7));
    encoder.add_column("column", coding, values);
    std::vector<uint64_t> read(values.size());
    ChunkDecoder(encoder.compress(), values.size()).column("column").read(read);
    return read;
}

TEST(Chunk, GivesBackAnyValues) {
    EXPECT_TRUE(rc::check([](const std::vector<uint64_t>& values, const std::vector<uint32_t>& small) {
        RC_ASSERT(round_trip(values, Coding::plain) == values);
        RC_ASSERT(round_trip(values, Coding::delta) == values);
        const std::vector<uint64_t> ids(small.begin(), small.end());
        RC_ASSERT(round_trip(ids, Coding::fresh) == ids);
    }));
}

TEST(Chunk, SkipsUnknownColumnsAndTakesAbsentOnesAsZero) {
    ChunkEncoder encoder;
    encoder.add_column("from_the_future", Coding::plain, std::vector<uint64_t>{1, 2});
    encoder.add_column("location", Coding::plain, std::vector<uint64_t>{8, 9});
    std::vector<StackNode> rows;
    decode_chunk(encoder.compress(), 2, rows);
    EXPECT_EQ(rows.at(1).location, 9);
    EXPECT_EQ(rows.at(1).caller, 0);
}

TEST(Chunk, KeepsSpansThatAreAllOfTheFirstThread) {
    const std::vector<Span> stored(3, {.thread = 0});
    std::vector<Span> read;
    decode_chunk(encode_chunk(std::span(stored)), stored.size(), read);
    EXPECT_EQ(read.at(2).thread, 0);
}

TEST(Chunk, RefusesAWrongRowCount) {
    const std::vector<StackNode> nodes{{1, 2}, {3, 4}};
    const std::string bytes = encode_chunk(std::span(nodes));
    std::vector<StackNode> rows;
    for (const size_t count : {size_t{1}, size_t{3}, kMostChunkRows + 1}) {
        EXPECT_THROW(decode_chunk(bytes, count, rows), Error) << count;
    }
}

TEST(Chunk, RefusesMalformedColumnsInsideASoundFrame) {
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < 500; ++round) {
        std::string plain(
            "\x06"
            "caller\x04\x02\x01\x02\x03\x08location\x04\x01\x05\x06\x07");
        plain[random() % plain.size()] = static_cast<char>(random());
        std::string frame(200, '\0');
        frame.resize(ZSTD_compress(frame.data(), frame.size(), plain.data(), plain.size(), 1));
        std::vector<StackNode> rows;
        try {
            decode_chunk(frame, 3, rows);
            EXPECT_EQ(rows.size(), 3);
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace sepia::result
