#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "collector/backends/backend.h"
#include "collector/backends/driver/configuration.h"
#include "collector/backends/driver/decoder.h"

namespace sepia::collector::driver {
namespace {

PlannedEvent planned(uint32_t group, const std::string& core_type, uint16_t select) {
    return {.event = {.name = "event",
                      .core_type = core_type,
                      .cpus = {0},
                      .registers = pmu::RegisterEncoding{.select = select}},
            .group = group,
            .period = 1000};
}

TEST(DriverConfiguration, AGroupOfAHybridCpuBecomesOneForEachCoreType) {
    const EventList list = encode_events(
        {planned(7, "core", 1), planned(7, "atom", 2), planned(7, "core", 3), planned(9, "atom", 4)});
    EXPECT_EQ(list.plan_index, (std::vector<uint16_t>{0, 2, 1, 3}));
    std::vector<std::array<int, 3>> seen;
    seen.reserve(list.events.size());
    for (const sepia_event& event : list.events) seen.push_back({event.select, event.group, event.core_type});
    EXPECT_EQ(seen, (std::vector<std::array<int, 3>>{{1, 0, SEPIA_CORE_PERFORMANCE},
                                                     {3, 0, SEPIA_CORE_PERFORMANCE},
                                                     {2, 1, SEPIA_CORE_ATOM},
                                                     {4, 2, SEPIA_CORE_ATOM}}));
}

TEST(DriverConfiguration, RingsShrinkToTheAllowanceAndStacksToTheRings) {
    const Plan plan{.events = {planned(0, "core", 0xc0)}};
    EXPECT_EQ(configure_for(plan, {.ring_allowance = 1ULL << 30}).stack_bytes, 128U << 10);
    const sepia_config squeezed = configure_for(plan, {.ring_allowance = 1000});
    EXPECT_EQ(squeezed.ring_bytes, SEPIA_MIN_RING);
    EXPECT_EQ(squeezed.stack_bytes, SEPIA_MIN_RING / 4);
}

// A sample in the kernel at time 100, with two kernel frames, registers and 16 bytes of stack.
std::vector<uint64_t> whole_sample() {
    std::vector<uint64_t> words(sizeof(sepia_sample) / 8);
    words.insert(words.end(), {2, 0xffffffff81000010, 0xffffffff81000020});
    for (uint64_t number = 0; number < SEPIA_REG_COUNT; ++number) words.push_back(0x1000 + number);
    words.insert(words.end(), {0x7000, 16, 0xaa, 0xbb});
    const uint16_t flags = SEPIA_SAMPLE_IN_KERNEL | SEPIA_SAMPLE_KERNEL_CHAIN | SEPIA_SAMPLE_REGS |
                           SEPIA_SAMPLE_STACK | SEPIA_SAMPLE_STACK_CUT;
    const sepia_sample sample{
        {SEPIA_RECORD_SAMPLE, 1, flags, static_cast<uint32_t>(8 * words.size()), 100}, 5, 6, 0x1010, 777};
    std::memcpy(words.data(), &sample, sizeof sample);
    return words;
}

size_t decode(const std::vector<uint64_t>& words, RecordBatch& batch) {
    return Decoder({4, 9}, true).decode(std::as_bytes(std::span(words)), 3, batch);
}

TEST(DriverDecoder, ASampleWaitsForTheHorizonAndThenHasEveryPart) {
    RecordBatch batch;
    batch.horizon = 99;
    EXPECT_EQ(decode(whole_sample(), batch), 0U);
    batch.horizon = 100;
    EXPECT_EQ(decode(whole_sample(), batch), 8 * whole_sample().size());

    const SampleRecord& sample = batch.samples.at(0);
    EXPECT_EQ(std::tuple(sample.pid, sample.tid, sample.cpu, sample.event, sample.period),
              std::tuple(5U, 6U, 3U, uint16_t{9}, uint64_t{777}));
    EXPECT_EQ(sample.address, 0xffffffff81000010);
    EXPECT_EQ(sample.stacks->kernel_chain.size(), 2U);
    const unwind::UserState& user = sample.stacks->user;
    EXPECT_EQ(user.instruction_pointer(), 0x1010U);
    EXPECT_EQ(user.stack_start, 0x7000U);
    EXPECT_TRUE(user.stack.size() == 16 && user.stack[8] == std::byte{0xbb} && user.stack_was_cut);
}

TEST(DriverDecoder, BranchesFollowTheStackAndMayNotOutnumberTheHardwares) {
    std::vector<uint64_t> words = whole_sample();
    const size_t count_at = words.size();
    words.insert(words.end(), {2, 0x10, 0x20, 7 | SEPIA_BRANCH_MISPREDICTED << 16, 0, 0x30, 0});
    const auto decode_all = [&words](RecordBatch& batch) {
        sepia_record record{};
        std::memcpy(&record, words.data(), sizeof record);
        record.flags |= SEPIA_SAMPLE_BRANCHES;
        record.size = 8 * words.size();
        std::memcpy(words.data(), &record, sizeof record);
        batch.horizon = 100;
        decode(words, batch);
    };
    RecordBatch batch;
    decode_all(batch);
    std::vector<std::tuple<uint64_t, uint64_t, int, Prediction>> seen;
    for (const BranchRecord& branch : batch.samples.at(0).details->branches)
        seen.emplace_back(branch.from, branch.to, branch.cycles, branch.prediction);
    EXPECT_EQ(seen, (decltype(seen){{0x10, 0x20, 7, Prediction::wrong}, {0, 0x30, 0, Prediction::unknown}}));

    words[count_at] = SEPIA_MAX_BRANCHES + 1;
    words.resize(count_at + 1 + 3 * words[count_at]);
    EXPECT_THROW(decode_all(batch), Error);
}

TEST(DriverDecoder, DamagedRecordsAreReadOrRefusedButNeverOverrun) {
    std::mt19937 random(11);  // NOLINT: seeded, so that a failure repeats.
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        std::vector<uint64_t> words = whole_sample();
        const auto bytes = std::as_writable_bytes(std::span(words));
        for (int change = 0; change < 3; ++change) {
            bytes[random() % (change == 0 ? 8 : bytes.size())] = static_cast<std::byte>(random() % 24);
        }
        RecordBatch batch;
        batch.horizon = INT64_MAX;
        try {
            EXPECT_LE(decode(words, batch), bytes.size());
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_TRUE(refused > 300 && refused < 2700) << refused;
}

}  // namespace
}  // namespace sepia::collector::driver
