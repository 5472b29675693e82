#include "collector/backends/perf/ring_share.h"

#include <gtest/gtest.h>

#include <numeric>

namespace sepia::collector::perf {
namespace {

RingLayout layout_of_rank(uint64_t ranks, int cpus, bool is_bound, uint64_t limit = UINT64_MAX) {
    RingShare share{ranks, std::vector<int>(cpus)};
    std::iota(share.cpus.begin(), share.cpus.end(), 0);
    share.home = is_bound ? std::vector{5} : share.cpus;
    const LockedMemory memory{share.cpus.size(), 516 << 10, limit};
    return lay_out_rings(first_shared_sizes({1000, kLargestStackCopy}, memory, share), memory, share);
}

// With the control pages, and all that it may map later without giving any back.
uint64_t bytes_of(const RingLayout& layout) {
    uint64_t bytes = layout.spare_bytes;
    for (const auto& [cpu, rings] : layout.by_cpu)
        bytes += rings.task_ring + 4096 + (rings.sample_ring != 0 ? rings.sample_ring + 4096 : 0);
    return bytes;
}

TEST(RingShare, KeepsAFullHostWithinItsMemoryAndItsStackCopiesWhole) {
    for (const bool is_bound : {true, false}) {
        const RingLayout layout = layout_of_rank(128, 128, is_bound);
        EXPECT_LT(128 * bytes_of(layout), uint64_t{1400} << 20);
        EXPECT_EQ(layout.sizes.stack_copy, kLargestStackCopy);
        EXPECT_GE(layout.least_sample_ring, 16 * kLargestStackCopy);
        EXPECT_EQ(layout.by_cpu.size(), 128);
        EXPECT_EQ(layout.by_cpu.at(5).sample_ring != 0, is_bound);
    }
}

TEST(RingShare, LeavesTheOtherRanksTheirPartOfTheUsersAllowance) {
    for (const bool is_bound : {true, false}) {
        const RingLayout layout = layout_of_rank(128, 128, is_bound, 8 << 20);
        EXPECT_LE(bytes_of(layout), (8 << 20) + (516 << 10));
        EXPECT_EQ(layout.sizes.stack_copy, kLargestStackCopy);
    }
}

TEST(RingShare, GivesALoneCollectorAndTwoRanksARingOnEveryCpu) {
    for (const uint64_t ranks : {1, 2}) {
        for (const auto& [cpu, rings] : layout_of_rank(ranks, 128, false).by_cpu)
            EXPECT_EQ(rings.sample_ring, 4 << 20) << ranks << " ranks, CPU " << cpu;
    }
}

}  // namespace
}  // namespace sepia::collector::perf
