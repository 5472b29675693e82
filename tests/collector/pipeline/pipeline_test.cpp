#include "collector/pipeline/pipeline.h"

#include <gtest/gtest.h>

#include <random>

#include "collector/pipeline/recorder.h"
#include "tests/support/paths.h"

namespace sepia::collector {
namespace {

constexpr uint32_t kPid = 5'000'000;

TEST(Pipeline, ASampleMeetsTheStateOfItsOwnTimeWhateverRingItCameThrough) {
    const os::TemporaryDirectory directory;
    const std::vector<PlannedEvent> events{
        {.event = {.unit = EventUnit::nanoseconds}, .period = 10, .measures_cpu_time = true}};
    Recorder recorder(directory / "result.db", {}, events, {});
    Pipeline pipeline({.events = events},
                      [&](Increment increment) { return recorder.commit(std::move(increment)); });

    RecordBatch batch = pipeline.empty_batch();
    for (const Nanoseconds time : {4000, 6000, 2000, 8000}) {
        batch.samples.push_back({.time = time, .period = 10, .address = 0x1234, .pid = kPid, .tid = kPid});
    }
    batch.tasks.push_back({5000, kPid, kPid, ExecRecord{"second"}});
    batch.tasks.push_back({1000, kPid, kPid, ExecRecord{"first"}});
    batch.tasks.push_back({3000, kPid, kPid, MappingRecord{.start = 0x1000, .length = 0x1000}});
    batch.tasks.push_back({7000, 0, 0, PauseRecord{}});
    batch.horizon = 9000;
    batch.part_end.emplace();
    batch.losses.samples = 9;
    pipeline.submit(std::move(batch));
    pipeline.finish();
    recorder.finish();

    const result::Part part = result::read_part(directory / "result.db");
    std::vector<std::pair<std::string, result::ModuleKind>> seen;
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
        for (const result::Sample& sample : samples) {
            seen.emplace_back(part.threads[sample.thread].name,
                              part.modules[part.locations[sample.leaf].module].kind);
        }
    });
    using enum result::ModuleKind;
    EXPECT_EQ(seen, (decltype(seen){{"first", unknown}, {"first", jit}, {"second", unknown}}));
    EXPECT_EQ(part.run.lost_samples, 9);
    EXPECT_EQ(part.spans.at(0).start_microseconds, 7);
    EXPECT_EQ(part.spans.at(0).microseconds, 2);
}

TEST(RecordBatch, CountsWhatItSheds) {
    RecordBatch batch;
    batch.stack_limit = 16;
    unwind::UserState state;
    batch.copy_stack(std::vector<std::byte>(100), state);
    EXPECT_EQ(state.stack.size(), 16);
    EXPECT_TRUE(state.stack_was_cut);
    EXPECT_EQ(batch.losses.shortened_stacks, 1);

    batch.samples.resize(3);
    batch.drop_samples();
    EXPECT_EQ(batch.losses.samples, 3);
    EXPECT_EQ(batch.memory(), 0);
}

TEST(StackInterner, StacksStayRightWhenItStartsAfresh) {
    Increment output;
    const Announcements announced;
    const FrameMaker frames(announced, nullptr);
    const ScriptPlaces scripts;
    StackInterner interner(output, frames, scripts, 5);
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        std::vector<RuntimeAddress> calls(1 + random() % 8);
        result::StackId stack = 0;
        for (RuntimeAddress& call : calls) stack = interner.push(stack, frames.kernel(call = random() % 2));
        for (; !calls.empty(); calls.pop_back()) {
            const result::StackNode& node = output.stacks.at(stack - result::kStackRoots);
            ASSERT_EQ(output.locations.at(node.location).address, calls.back());
            stack = node.caller;
        }
        ASSERT_EQ(stack, 0);
    }
}

TEST(StackInterner, FramesOfDifferentKindsAtOneOffsetAreDifferentLocations) {
    Increment output;
    const Announcements announced;
    FrameMaker frames(announced, nullptr);
    const ScriptPlaces scripts;
    StackInterner interner(output, frames, scripts);
    TrackedProcess process;
    const Frame all[] = {frames.kernel(0), frames.user(process, 0), frames.synthetic("a"),
                         frames.synthetic("b")};
    EXPECT_EQ(all[1].kind, FrameKind::unmapped);
    for (result::LocationId id = 0; id < std::size(all); ++id) EXPECT_EQ(interner.location_of(all[id]), id);
    EXPECT_EQ(interner.location_of(frames.synthetic("a")), 2);
}

TEST(ClockRate, AWaitAfterATinyFirstPeriodDoesNotInflateWhatFollows) {
    ClockRate rate(2e9, kMillisecond);
    rate.cpu_time(3, 2 * kMillisecond);
    EXPECT_EQ(rate.cpu_time(2'000'000, 0), kMillisecond);
    rate.cpu_time(20'000, 2 * kMillisecond);
    EXPECT_LE(rate.cpu_time(2'000'000, 0), 8 * kMillisecond);
}

TEST(ClockRate, FindsTheRealRateDespiteSleepsAndAWrongNominalOne) {
    ClockRate rate(2e9, kMillisecond);
    EXPECT_EQ(rate.cpu_time(2, 5 * kMicrosecond), 1);
    for (int sample = 0; sample < 200; ++sample)
        rate.cpu_time(4'000'000, (sample % 2 == 0 ? 1 : 3) * kMillisecond);
    EXPECT_EQ(rate.cpu_time(4'000'000, kSecond), kMillisecond);
}

}  // namespace
}  // namespace sepia::collector
