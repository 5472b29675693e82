// The ledger and the sums of `report openmp`, on made-up records.
#include <gtest/gtest.h>

#include <random>

#include "features/openmp/openmp.h"
#include "features/openmp/openmp_report.h"
#include "features/openmp/openmp_shim.h"
#include "features/openmp/openmp_totals.h"
#include "runtime/openmp/messages.h"
#include "tests/features/collected.h"

namespace sepia::analyzer::openmp {
namespace {

constexpr uint64_t kSite = 0x1000;

class OpenMpLedgerTest : public testing::Test {
protected:
    OpenMpLedgerTest() {
        run_.task(0, collector::MappingRecord{.start = kSite, .length = 0x1000, .path = "//anon"});
    }

    void send(uint32_t message, const SepiaOpenMpTally& tally, Nanoseconds time) {
        run_.batch.shim_records.push_back({time, test::Collected::kPid, test::Collected::kPid, message,
                                           run_.batch.copy(std::as_bytes(std::span(&tally, 1))),
                                           &features::kOpenMpShim});
    }

    // Of two threads, and a quarter imbalanced. These times are in seconds.
    void region(uint32_t message, uint64_t from, uint64_t to) {
        const Nanoseconds time = (to - from) * kSecond;
        send(message,
             {kSite, kSite, from * kSecond, to * kSecond, 1, time, 2 * time, time / 4, test::Collected::kPid,
              2},
             to * kSecond);
    }

    Totals end_at(uint64_t seconds, const Query& query = {}) {
        return read_totals(Parts("made", {run_.end_part(seconds * 1'000'000)}), query);
    }

    test::Collected run_{{features::openmp().ledger}};
};

TEST_F(OpenMpLedgerTest, ARangeOfTimeTakesItsShareOfARegion) {
    region(SEPIA_OPENMP_ALONE, 2, 6);
    const Totals totals = end_at(10, {.time = parse_time_range("1:4")});
    ASSERT_EQ(totals.regions.size(), 1U);
    EXPECT_DOUBLE_EQ(totals.regions[0].elapsed, 2);
    EXPECT_DOUBLE_EQ(totals.regions[0].imbalance_percent(), 25);
    EXPECT_NEAR(totals.all_ranks().serial, 1, 1e-9);
}

TEST_F(OpenMpLedgerTest, APauseIsNeitherSerialNorParallel) {
    region(SEPIA_OPENMP_BEGUN, 1, 1);
    run_.task(2'000'000, collector::PauseRecord{true});
    run_.task(5'000'000, collector::PauseRecord{false});
    region(SEPIA_OPENMP_ALONE, 1, 7);
    const Totals totals = end_at(10);
    ASSERT_EQ(totals.regions.size(), 1U);
    EXPECT_EQ(totals.regions[0].instances, 1);
    EXPECT_NEAR(totals.regions[0].elapsed, 3, 1e-6);
    EXPECT_NEAR(totals.all_ranks().serial, 4, 1e-6);
}

TEST_F(OpenMpLedgerTest, OccasionsBeyondTheBudgetAreSummedWithoutLoss) {
    constexpr uint64_t kCount = 50'000;
    for (Nanoseconds start = 0; start < kCount * 2000; start += 2000)
        send(SEPIA_OPENMP_ALONE, {kSite, kSite, start, start + 1000, 1, 1000}, start + 1000);
    const result::Part part = run_.end_part(1'000'000);
    uint64_t rows = 0;
    for (const result::Chunk& chunk : part.feature_chunks.at("openmp")) rows += chunk.rows;
    EXPECT_LT(rows, kCount / 5);
    const Totals totals = read_totals(Parts("made", {part}), {});
    EXPECT_EQ(totals.regions.at(0).instances, kCount);
    EXPECT_NEAR(totals.regions[0].elapsed, 0.05, 1e-9);
}

TEST_F(OpenMpLedgerTest, WhateverATargetSendsCanBeReported) {
    std::mt19937_64 random(7);
    const auto any = [&random] { return random() >> random() % 64; };
    for (Nanoseconds time = 1; time < 3000; ++time) {
        send(random() % 5,
             {any(), any(), random() % time, random() % (2 * time), any(), any(), any(), any(),
              uint32_t(any()), uint16_t(any()), uint16_t(random() % 12)},
             time);
    }
    const Parts parts("made", {run_.end_part(1'000'000)});
    for (const RegionTotal& region : read_totals(parts, {}).regions)
        EXPECT_LE(region.imbalance_percent(), 100);
    EXPECT_FALSE(make_report(parts, {}).sections.at(1).table->rows.empty());
}

}  // namespace
}  // namespace sepia::analyzer::openmp
