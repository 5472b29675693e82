// Feeds made-up records to the heap's ledger, and compares what a query finds with a plain replay.
#include <gtest/gtest.h>

#include <random>

#include "analyzer/query/sample_walk.h"
#include "features/heap/estimate.h"
#include "features/heap/heap.h"
#include "features/heap/heap_ledger.h"
#include "tests/features/collected.h"

namespace sepia::collector::heap {
namespace {

using analyzer::Weight;
using BytesBySite = std::map<RuntimeAddress, uint64_t>;

// A site is an address of code, and its stack has no callers.
class FedHeap {
public:
    explicit FedHeap(uint64_t distance)
        : run_({open_ledger<HeapLedger>},
               features::heap().analysis->plan({.sample_bytes = distance}).events) {
        send(0, SEPIA_HEAP_HELLO, SepiaHeapHello{});
    }

    void send_bytes(uint64_t microseconds, uint32_t kind, std::span<const std::byte> payload) {
        run_.batch.shim_records.push_back({microseconds * kMicrosecond, test::Collected::kPid,
                                           test::Collected::kPid, kind, run_.batch.copy(payload)});
    }

    void send(uint64_t microseconds, uint32_t kind, const auto& value) {
        send_bytes(microseconds, kind, std::as_bytes(std::span(&value, 1)));
    }

    void call(uint64_t microseconds, uint32_t kind, RuntimeAddress site, SepiaHeapRange block) {
        SepiaHeapCall call{.block = block, .mirror = SEPIA_HEAP_NO_MIRROR};
        call.registers[SEPIA_INSTRUCTION_POINTER] = site;
        send(microseconds, kind, call);
    }

    void exit(uint64_t microseconds) { run_.task(microseconds, ExitRecord{}); }
    void finish(uint64_t microseconds) { part_ = run_.end_part(microseconds); }
    const result::Part& part() const { return part_; }

    BytesBySite weigh(const analyzer::Query& query, double* variance = nullptr) const {
        BytesBySite bytes;
        const auto add = [&](const analyzer::WalkedSample& sample) {
            bytes[part_.locations[sample.row.leaf].address] += sample.weight;
            if (variance != nullptr) *variance += variance_of(sample.row, part_.events[sample.row.event]);
        };
        walk_samples(analyzer::Parts("fed", {part_}), query, {.sample = add});
        return bytes;
    }

private:
    test::Collected run_;
    result::Part part_;
};

uint64_t sum_of(const BytesBySite& bytes) {
    uint64_t sum = 0;
    for (const auto& [site, held] : bytes) sum += held;
    return sum;
}

TEST(HeapLedger, KeepsThePeakAndTheEndExactInFarFewerSamples) {
    constexpr uint64_t kCalls = 20'000;
    constexpr uint64_t kQuietUntil = 100'000;
    for (const unsigned seed : {1, 2, 3}) {
        std::mt19937 random(seed);
        FedHeap heap(1);
        std::map<RuntimeAddress, std::pair<RuntimeAddress, uint64_t>> blocks;
        BytesBySite allocated, live, peak, late_peak, at_half;
        for (uint64_t call = 0; call < kCalls; ++call) {
            const bool is_late = call >= kCalls / 2;
            if (call == kCalls / 2) late_peak = at_half = live;
            const uint64_t time = call + (is_late ? kQuietUntil : 0);
            const RuntimeAddress address = 16 + 16 * (random() % 300);
            if (const auto block = blocks.extract(address)) {
                if ((live[block.mapped().first] -= block.mapped().second) == 0)
                    live.erase(block.mapped().first);
                heap.send(time, SEPIA_HEAP_FREE, address);
                continue;
            }
            const auto [site, bytes] =
                blocks[address] = {0x1000 + random() % 5, 1 + random() % (is_late ? 900 : 1000)};
            heap.call(time, SEPIA_HEAP_ALLOCATE, site, {address, bytes});
            allocated[site] += bytes;
            live[site] += bytes;
            if (sum_of(live) > sum_of(peak)) peak = live;
            if (is_late && sum_of(live) > sum_of(late_peak)) late_peak = live;
        }
        heap.exit(200'000);
        heap.finish(300'000);
        EXPECT_EQ(heap.weigh({.weight = Weight::allocated}), allocated);
        EXPECT_EQ(heap.weigh({.weight = Weight::peak}), peak);
        EXPECT_EQ(heap.weigh({.weight = Weight::live}), live);
        EXPECT_EQ(heap.weigh({.weight = Weight::live, .time = {kQuietUntil - 1, kQuietUntil}}), at_half);
        EXPECT_EQ(heap.weigh({.weight = Weight::peak, .time = {kQuietUntil}}), late_peak);
        EXPECT_EQ(heap.weigh({.weight = Weight::live, .time = {0, 250'000}}), BytesBySite());
        EXPECT_LT(count_samples(heap.part()), kCalls / 20);
    }
}

// Each site is a trial: 200 blocks, of which the test samples some as the shim would.
TEST(HeapLedger, StatesAnErrorThatHoldsNineteenTimesInTwenty) {
    constexpr uint64_t kDistance = 1000;
    constexpr RuntimeAddress kSites = 200;
    std::mt19937 random(1);
    std::exponential_distribution<double> distance(1.0 / kDistance);
    FedHeap heap(kDistance);
    BytesBySite truth;
    RuntimeAddress address = 0;
    for (RuntimeAddress site = 1; site <= kSites; ++site) {
        for (int block = 0; block < 200; ++block) {
            const uint64_t bytes = 1 + random() % (block % 10 == 0 ? 4 * kDistance : kDistance / 4);
            truth[site] += bytes;
            if (distance(random) < static_cast<double>(bytes))
                heap.call(1, SEPIA_HEAP_ALLOCATE, site, {address += 16, bytes});
        }
    }
    heap.finish(10);
    double variance = 0;
    const BytesBySite found = heap.weigh({.weight = Weight::live}, &variance);
    const auto margin = static_cast<double>(features::margin_of(variance / kSites, kDistance));
    const auto misses = std::ranges::count_if(truth, [&](const auto& site) {
        return std::abs(static_cast<double>(found.at(site.first)) - static_cast<double>(site.second)) >
               margin;
    });
    EXPECT_GE(misses, 1);
    EXPECT_LE(misses, 20);
    EXPECT_NEAR(sum_of(found), sum_of(truth), 2 * features::margin_of(variance, kDistance));
}

TEST(HeapLedger, FollowsMappingsPageByPage) {
    constexpr uint64_t kPage = 4096;
    constexpr RuntimeAddress kReserved = 1;
    std::mt19937 random(1);
    FedHeap heap(1);
    std::map<uint64_t, RuntimeAddress> pages;
    for (uint64_t time = 1; time < 2000; ++time) {
        const uint64_t first = 1 + random() % 200;
        const uint64_t count = random() % 20;
        const RuntimeAddress site = 0x1000 + random() % 7;
        const SepiaHeapKind kind = std::array{SEPIA_HEAP_MAP, SEPIA_HEAP_UNMAP, SEPIA_HEAP_RESERVE,
                                              SEPIA_HEAP_MAKE_ACCESSIBLE}[random() % 4];
        const SepiaHeapRange range{first * kPage, count * kPage};
        kind >= SEPIA_HEAP_ALLOCATE ? heap.call(time, kind, site, range) : heap.send(time, kind, range);
        for (uint64_t page = first; page < first + count; ++page) {
            if (kind == SEPIA_HEAP_MAKE_ACCESSIBLE && pages[page] != kReserved) continue;
            pages[page] = kind == SEPIA_HEAP_UNMAP ? 0 : kind == SEPIA_HEAP_RESERVE ? kReserved : site;
        }
    }
    heap.finish(3000);
    BytesBySite expected;
    for (const auto& [page, site] : pages) {
        if (site > kReserved) expected[site] += kPage;
    }
    EXPECT_EQ(heap.weigh({.event = "mapped", .weight = Weight::live}), expected);
    EXPECT_EQ(heap.weigh({.weight = Weight::allocated}), BytesBySite());
}

TEST(HeapLedger, MakesASoundResultOfAnyRecords) {
    std::mt19937_64 random(1);
    FedHeap heap(4096);
    for (uint64_t time = 1; time < 5000; ++time) {
        std::vector<uint32_t> words(random() % 70);
        for (uint32_t& word : words) word = random() % 2 == 0 ? 0 : random() >> (32 + random() % 32);
        heap.send_bytes(time, SEPIA_HEAP_FREE + random() % (SEPIA_HEAP_KINDS - SEPIA_HEAP_FREE),
                        std::as_bytes(std::span(words)));
    }
    heap.finish(6000);
    EXPECT_GT(sum_of(heap.weigh({.weight = Weight::live})), 0U);
    EXPECT_GE(sum_of(heap.weigh({.weight = Weight::allocated})),
              sum_of(heap.weigh({.weight = Weight::peak})));
}

TEST(StackMirrors, RestoreAStackFromItsChangesAndNeverGuessAfterAGap) {
    struct Change {
        SepiaHeapRun run;
        uint64_t word;
    };
    StackMirrors mirrors;
    const auto restore = [&mirrors](uint64_t earlier_calls, uint32_t bytes, Change change) {
        const auto stack = mirrors
                               .restore({.stack_bytes = bytes, .earlier_calls = earlier_calls},
                                        std::as_bytes(std::span(&change, 1)))
                               .stack;
        const auto* words = reinterpret_cast<const uint64_t*>(stack.data());
        return std::vector(words, words + stack.size() / 8);
    };
    using Words = std::vector<uint64_t>;
    EXPECT_EQ(restore(0, 16, {{8, 8}, 1}), (Words{0, 1}));
    EXPECT_EQ(restore(1, 32, {{0, 8}, 2}), (Words{2, 0, 0, 1}));
    EXPECT_EQ(restore(2, 16, {{0, 8}, 3}), (Words{3, 1}));
    EXPECT_EQ(restore(3, 32, {{8, 8}, 4}), (Words{2, 4, 3, 1}));
    EXPECT_EQ(restore(5, 32, {{8, 8}, 5}), Words());
    EXPECT_EQ(restore(6, 32, {{8, 8}, 6}), Words());
}

}  // namespace
}  // namespace sepia::collector::heap
