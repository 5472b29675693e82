#include "collector/backends/python_agent/sample_swap.h"

#include <gtest/gtest.h>

namespace sepia::collector::python_agent {
namespace {

constexpr uint32_t kSwappedPid = 7;
constexpr RuntimeAddress kByAgent = 0xa;
constexpr RuntimeAddress kByPerf = 0xb;
constexpr RuntimeAddress kOwnStack = 0x100000;
constexpr RuntimeAddress kSignalStack = 0x900000;

class SampleSwapping : public testing::Test {
protected:
    using Kept = std::vector<std::pair<uint64_t, RuntimeAddress>>;

    void perf(uint64_t milliseconds, uint32_t tid = kSwappedPid) {
        batch_.samples.push_back({.time = milliseconds * kMillisecond,
                                  .period = 5,
                                  .address = kByPerf,
                                  .pid = kSwappedPid,
                                  .tid = tid});
    }

    void perf_in_kernel(uint64_t milliseconds, RuntimeAddress instruction, RuntimeAddress stack) {
        perf(milliseconds);
        SampleRecord& sample = batch_.samples.back();
        sample.in_kernel = true;
        sample.stacks = batch_.new_stacks();
        sample.stacks->has_user_state = true;
        sample.stacks->user.registers[arch::kInstructionPointer] = instruction;
        sample.stacks->user.registers[arch::kStackPointer] = stack;
    }

    void agent(uint64_t milliseconds, SepiaAgentKind kind = SEPIA_AGENT_SAMPLE) {
        seen_.push_back({kind, kSwappedPid, kSwappedPid, milliseconds * kMillisecond + kMicrosecond});
        SepiaThreadState& state = seen_.back().state;
        state.registers[arch::kInstructionPointer] = kByAgent;
        state.registers[arch::kStackPointer] = kOwnStack;
        state.signal_stack = kSignalStack;
        state.interval = 990;
    }

    Kept drain(uint64_t milliseconds) {
        batch_.horizon = milliseconds * kMillisecond;
        swap_.apply(std::exchange(seen_, {}), batch_);
        Kept kept;
        for (const SampleRecord& sample : batch_.samples)
            kept.emplace_back(sample.time / kMillisecond, sample.address);
        return kept;
    }

    SampleSwap swap_{result::StackMode::full, false};
    RecordBatch batch_;
    std::vector<timer::Observation> seen_;
};

TEST_F(SampleSwapping, PerfIsNeededOnlyForWhatTheAgentDoesNotTake) {
    agent(1, SEPIA_AGENT_TAKES_OVER);
    perf(2);
    agent(3);
    drain(10);
    EXPECT_EQ(swap_.perf_was_needed_at(), 0U);
    perf(11, kSwappedPid + 1);
    drain(20);
    EXPECT_EQ(swap_.perf_was_needed_at(), 11 * kMillisecond);
    batch_.tasks.push_back({21 * kMillisecond, 9, 9, ForkRecord{kSwappedPid, kSwappedPid}});
    drain(30);
    EXPECT_EQ(swap_.perf_was_needed_at(), 21 * kMillisecond);
    for (const uint64_t time : {31, 32, 33, 34}) perf(time);  // The agent has fallen silent.
    drain(40);
    EXPECT_EQ(swap_.perf_was_needed_at(), 34 * kMillisecond);
}

TEST_F(SampleSwapping, EachStretchOfAThreadIsSampledByOneOfTheTwo) {
    for (const uint64_t time : {1, 3, 5, 8, 12}) perf(time);
    perf(4, kSwappedPid + 1);
    agent(2, SEPIA_AGENT_TAKES_OVER);
    agent(6);
    agent(7, SEPIA_AGENT_HANDS_BACK);
    agent(9, SEPIA_AGENT_TAKES_OVER);
    agent(10);
    batch_.tasks.push_back({11 * kMillisecond, kSwappedPid, kSwappedPid, ExecRecord{}});
    const Kept expected{{1, kByPerf}, {4, kByPerf},   {6, kByAgent},
                        {8, kByPerf}, {10, kByAgent}, {12, kByPerf}};
    EXPECT_EQ(drain(20), expected);
    EXPECT_EQ(batch_.samples[2].period, 10);  // The cycles of the two that it replaces.
    EXPECT_EQ(batch_.samples[2].cpu_time, 990);

    // A further drain adds to the same batch.
    agent(21, SEPIA_AGENT_TAKES_OVER);
    EXPECT_EQ(drain(30), expected);
}

TEST_F(SampleSwapping, PerfGoesOnWhereTheAgentFallsSilent) {
    agent(0, SEPIA_AGENT_TAKES_OVER);
    for (uint64_t time = 1; time <= 100; ++time) perf(time);
    EXPECT_EQ(drain(200).size(), 100 - 64);
}

TEST_F(SampleSwapping, TheKernelsTimeStaysUnlessItWentIntoTheAgentsSignal) {
    perf_in_kernel(1, kByAgent, kOwnStack);
    agent(1);
    perf_in_kernel(2, 0x1, kSignalStack - 100);
    perf_in_kernel(3, kByAgent, kOwnStack);
    perf_in_kernel(4, 0x1, kOwnStack);
    agent(4);
    EXPECT_EQ(drain(9), (Kept{{1, kByAgent}, {3, kByPerf}, {4, kByPerf}, {4, kByAgent}}));
}

}  // namespace
}  // namespace sepia::collector::python_agent
