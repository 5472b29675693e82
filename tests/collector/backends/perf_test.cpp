#include <gtest/gtest.h>

#include <random>

#include "arch/perf_registers.h"
#include "collector/backends/perf/decoder.h"
#include "collector/backends/perf/ring_budget.h"
#include "common/symbols/kernel_symbols.h"

namespace sepia::collector::perf {
namespace {

using Words = std::vector<uint64_t>;

constexpr uint64_t kId = 77;

uint64_t halves(uint64_t low, uint64_t high) {
    return low | high << 32;
}

// As perf_event_open(2) lays it out, in the kernel with a user side and 16 of 24 stack bytes filled.
Words sample_record() {
    Words words{halves(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL), kId, 0xffff1, halves(10, 11), 500, 3};
    words.insert(words.end(), {3, static_cast<uint64_t>(PERF_CONTEXT_KERNEL), 0xffff1, 0xffff2});
    words.push_back(PERF_SAMPLE_REGS_ABI_64);
    for (uint64_t index = 0; index < 17; ++index) words.push_back(100 + index);
    words.insert(words.end(), {24, 0xa, 0xb, 0xc, 16});
    return words;
}

class PerfDecoder : public testing::Test {
protected:
    PerfDecoder() {
        perf_event_attr attributes{};
        attributes.sample_period = 1000;
        attributes.sample_type = kFieldsOfEveryRecord | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
                                 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = arch::kSampledRegisters;
        decoder_.add_event(kId, 2, attributes);
        batch_.horizon = 500;
    }

    bool decode(const Words& words) {
        return decoder_.decode(std::as_bytes(std::span(words)), batch_, lost_);
    }

    Decoder decoder_;
    RecordBatch batch_;
    uint64_t lost_ = 0;
};

TEST_F(PerfDecoder, ReadsASample) {
    ASSERT_TRUE(decode(sample_record()));
    const SampleRecord& sample = batch_.samples.at(0);
    EXPECT_EQ(std::tie(sample.pid, sample.tid, sample.cpu, sample.event, sample.period, sample.in_kernel),
              std::make_tuple(10, 11, 3, 2, 1000, true));
    EXPECT_EQ(sample.stacks->kernel_chain.back(), 0xffff2);
    const unwind::UserState& user = sample.stacks->user;
    EXPECT_EQ(user.registers[arch::rbx], 101);
    EXPECT_EQ(user.instruction_pointer(), 108);
    EXPECT_EQ(user.stack_start, 107);
    EXPECT_EQ(user.stack.size(), 16);
    EXPECT_FALSE(user.stack_was_cut);
}

TEST_F(PerfDecoder, NamesASampleInAGuestAsThatAndKeepsTheStackOfItsThread) {
    for (const uint64_t mode : {PERF_RECORD_MISC_GUEST_KERNEL, PERF_RECORD_MISC_GUEST_USER}) {
        Words words = sample_record();
        words[0] = halves(PERF_RECORD_SAMPLE, mode);
        ASSERT_TRUE(decode(words));
        ParsedSample parsed;
        ASSERT_TRUE(decoder_.parse_sample(std::as_bytes(std::span(words)), parsed));
        Decoder::add_sample(parsed, batch_);
    }
    ASSERT_EQ(batch_.samples.size(), 4);
    symbols::KernelSymbols host("/dev/null");
    for (const SampleRecord& sample : batch_.samples) {
        EXPECT_TRUE(sample.in_kernel);
        EXPECT_EQ(host.find(sample.address).value_or(symbols::KernelPlace{}).module, "[guest]");
        EXPECT_EQ(sample.stacks->user.instruction_pointer(), 108);
    }
}

TEST_F(PerfDecoder, LeavesARecordAfterTheHorizon) {
    batch_.horizon = 499;
    EXPECT_FALSE(decode(sample_record()));
    EXPECT_FALSE(decode({PERF_RECORD_LOST, kId, 5, halves(10, 11), 500, 3, kId}));
    EXPECT_TRUE(batch_.samples.empty());
    EXPECT_EQ(lost_, 0);
}

TEST_F(PerfDecoder, CountsEveryCutOrGarbledSampleOnceAsKeptOrLost) {
    batch_.horizon = UINT64_MAX;
    std::mt19937_64 random(1);
    for (int round = 0; round < 2000; ++round) {
        Words words = sample_record();
        words[1 + random() % (words.size() - 1)] = random() >> random() % 64;
        if (round % 2 == 0) words.resize(1 + random() % words.size());
        decode(words);
    }
    EXPECT_EQ(batch_.samples.size() + lost_, 2000);
    EXPECT_GT(lost_, 500);
}

constexpr RingDemand kDefaultDemand{1000, kLargestStackCopy};
constexpr uint64_t kDefaultAllowance = 516 << 10;

TEST(RingBudget, NeverAsksForMoreThanTheKernelAllows) {
    for (const uint64_t cpus : {1, 2, 8, 64, 256}) {
        for (const uint64_t limit : {0, 64 << 10, 8 << 20}) {
            const RingSizes sizes = first_ring_sizes(kDefaultDemand, {cpus, kDefaultAllowance, limit});
            EXPECT_LE(cpus * (sizes.sample_ring + sizes.task_ring + 8192), cpus * kDefaultAllowance + limit);
            EXPECT_GE(sizes.stack_copy, 32 << 10) << cpus << " CPUs, limit " << limit;
            EXPECT_GE(sizes.sample_ring / sizes.stack_copy, 8);
        }
    }
}

TEST(RingBudget, ALowerRateNeverShortensTheStackCopy) {
    for (const uint64_t cpus : {1, 2, 64, 256}) {
        for (const uint64_t rate : {1, 49, 100, 250}) {
            const RingDemand demand{rate, kLargestStackCopy};
            const RingSizes sizes = first_ring_sizes(demand, {cpus, kDefaultAllowance, UINT64_MAX});
            EXPECT_EQ(describe_shortfall(sizes, demand), "") << cpus << " CPUs at " << rate << " Hz";
        }
    }
    EXPECT_EQ(first_ring_sizes({49, kLargestStackCopy}, {64, kDefaultAllowance, 8 << 20}).stack_copy,
              kLargestStackCopy);
}

TEST(RingBudget, SaysSoOnlyWhereItGivesSomethingUp) {
    const auto shortfall = [](uint64_t limit) {
        return describe_shortfall(first_ring_sizes(kDefaultDemand, {8, kDefaultAllowance, limit}),
                                  kDefaultDemand);
    };
    EXPECT_EQ(shortfall(8 << 20), "");
    EXPECT_NE(shortfall(64 << 10).find("from 64 to 32 KiB"), std::string::npos);
}

}  // namespace
}  // namespace sepia::collector::perf
