#include <gtest/gtest.h>

#include <future>

#include "collector/pipeline/pipeline.h"
#include "tests/replay/recording.h"

namespace sepia::collector {
namespace {

class Replayed : public testing::Test {
protected:
    void SetUp() override {
        try {
            recording_ = test::record(
                {"bash", "-c", "f() { (($1)) && f $(($1 - 1)) && f $(($1 - 1)); :; }; f 12"}, 4000, 2000);
        } catch (const Error& error) {
            GTEST_SKIP() << error.what();
        }
    }

    // Each stack as the addresses of its frames, after its root.
    std::vector<std::vector<uint64_t>> stacks_with(unsigned threads) {
        Resolver resolver({.events = recording_.events});
        test::Replay replay(recording_, 64);
        for (Nanoseconds time = 1; time <= 4; ++time) {
            RecordBatch batch;
            batch.horizon = time * 20 * kMillisecond;
            replay.drain(batch);
            // One process loses its code halfway through a batch.
            const uint32_t pid = batch.samples.front().pid + time;
            batch.tasks.push_back({batch.horizon - 10 * kMillisecond, pid, pid, ExecRecord{"other"}});
            resolver.resolve(batch, threads);
        }
        const Increment rows = resolver.take_increment();
        std::vector<std::vector<uint64_t>> stacks;
        for (const result::Sample& sample : rows.samples) {
            std::vector<uint64_t>& frames = stacks.emplace_back(1, rows.locations[sample.leaf].address);
            result::StackId id = sample.callers;
            for (; id >= result::kStackRoots; id = rows.stacks[id - result::kStackRoots].caller)
                frames.push_back(rows.locations[rows.stacks[id - result::kStackRoots].location].address);
            frames.push_back(id);
        }
        return stacks;
    }

    test::Recording recording_;
};

TEST_F(Replayed, FourThreadsFindTheStacksThatOneFinds) {
    const auto by_one = stacks_with(1);
    ASSERT_EQ(by_one.size(), 64 * 80);
    EXPECT_GT(
        std::count_if(by_one.begin(), by_one.end(), [](const auto& stack) { return stack.size() > 10; }),
        by_one.size() / 2);
    EXPECT_TRUE(stacks_with(4) == by_one);
}

TEST_F(Replayed, ThreadsTakeOverTheSamplesWhoseRulesAreKnown) {
    test::Replay replay(recording_, 64);
    RecordBatch batch;
    batch.horizon = 20 * kMillisecond;
    replay.drain(batch);
    TaskTable tasks({});
    for (const TaskRecord& record : std::exchange(batch.tasks, {})) tasks.apply(record);
    Increment output;
    const FrameMaker maker(tasks.announced(), nullptr);
    ParallelUnwinder unwinder;
    const auto count_unwound = [&] {
        unwinder.unwind(batch, tasks, StackInterner(output, maker, ScriptPlaces()), 4);
        size_t count = 0;
        for (size_t index = 0; index < batch.samples.size(); ++index) count += unwinder.find(index) ? 1 : 0;
        return count;
    };
    EXPECT_LT(count_unwound(), batch.samples.size() / 10);

    std::vector<RuntimeAddress> frames;
    for (const SampleRecord& sample : batch.samples)
        unwind::unwind(sample.stacks->user, tasks.thread(sample.pid, sample.tid).process->code, frames);
    EXPECT_GT(count_unwound(), batch.samples.size() * 9 / 10);
}

TEST_F(Replayed, OverloadShedsDepthBeforeSamplesAndCountsBoth) {
    std::promise<void> release;
    const std::shared_future<void> released = release.get_future();
    std::vector<Increment> increments;
    Pipeline pipeline({.events = recording_.events}, [&](Increment increment) {
        released.wait();  // A stalled disk.
        increments.push_back(std::move(increment));
        return std::vector<finalize::Namer::SourceId>();
    });
    test::Replay replay(recording_, 4);
    Nanoseconds time = 0;
    const auto submit = [&](bool is_last) {
        RecordBatch batch = pipeline.empty_batch();
        batch.horizon = time += 250 * kMillisecond;
        replay.drain(batch);
        batch.part_end = PartEnd{.is_last = is_last};
        const size_t bytes = batch.memory();
        pipeline.submit(std::move(batch));
        return bytes;
    };
    // The first batches fill the queue to the disk, and the rest wait, whichever thread is faster.
    for (int batch = 0; batch < 20; ++batch) submit(false);
    for (size_t waiting = 0; waiting < 300 << 20;) waiting += submit(false);
    release.set_value();
    submit(true);
    pipeline.finish();

    const auto first = [&](uint64_t Losses::*loss) {
        return std::find_if(increments.begin(), increments.end(),
                            [&](auto& rows) { return rows.losses.*loss > 0; });
    };
    ASSERT_NE(first(&Losses::samples), increments.end());
    EXPECT_LT(first(&Losses::shortened_stacks), first(&Losses::samples));
    uint64_t accounted = 0;
    for (const Increment& rows : increments) accounted += rows.samples.size() + rows.losses.samples;
    EXPECT_EQ(accounted, replay.samples_given());
}

}  // namespace
}  // namespace sepia::collector
