// Records a command, and replays its samples through the whole pipeline as those of a larger machine. Prints
// what that cost as JSON.
// Usage: replay_bench COMMAND...
#include <fmt/format.h>

#include <thread>

#include "collector/pipeline/pipeline.h"
#include "collector/pipeline/recorder.h"
#include "common/os/temporary_directory.h"
#include "tests/replay/recording.h"

namespace sepia::collector {
namespace {

constexpr uint32_t kCpus = 256;
constexpr uint32_t kTooManyCpus = 1024;
constexpr Nanoseconds kLength = 4 * kSecond;
// A ring of such a machine is a quarter full, and wakes the collector, about this often.
constexpr Nanoseconds kDrainInterval = 4 * kMillisecond;

struct Figures {
    double cpu_seconds = 0;
    double seconds = 0;
    uint64_t offered = 0;
    result::Part part;
};

// The machine's clock waits for the draining thread, as this one has too few cores to be both.
Figures replay_in_time(const test::Recording& recording, uint32_t cpus, Nanoseconds length,
                       unsigned threads) {
    const os::TemporaryDirectory directory;
    const Nanoseconds cpu_start = os::read_clock(CLOCK_PROCESS_CPUTIME_ID);
    const Nanoseconds start = os::now();
    Recorder recorder(directory / "result.db", {}, recording.events, {});
    Pipeline pipeline(
        {.events = recording.events},
        [&](Increment increment) { return recorder.commit(std::move(increment)); }, {}, threads);
    test::Replay replay(recording, cpus);
    for (Nanoseconds time = kDrainInterval; time <= length; time += kDrainInterval) {
        std::this_thread::sleep_for(
            std::chrono::nanoseconds(start + time - std::min(start + time, os::now())));
        RecordBatch batch = pipeline.empty_batch();
        batch.horizon = time;
        replay.drain(batch);
        if (time + kDrainInterval > length) batch.part_end.emplace();
        pipeline.submit(std::move(batch));
    }
    pipeline.finish();
    recorder.finish();
    return {to_seconds(os::read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_start), to_seconds(os::now() - start),
            replay.samples_given(), result::read_part(directory / "result.db")};
}

double mean_depth(const result::Part& part) {
    std::vector<uint32_t> depths(part.stacks.size());
    for (result::StackId id = result::kStackRoots; id < depths.size(); ++id)
        depths[id] = depths[part.stacks[id].caller] + 1;
    uint64_t frames = 0;
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
        for (const result::Sample& sample : samples) frames += depths[sample.callers] + 1;
    });
    return static_cast<double>(frames) / result::count_samples(part);
}

std::string describe(uint32_t cpus, const Figures& run) {
    return fmt::format(R"({{"cpus": {}, "offered": {}, "stored": {}, "lost": {}, "shortened": {}, )"
                       R"("mean_frames": {:.1f}, "seconds": {:.3f}, "cpu_seconds": {:.3f}}})",
                       cpus, run.offered, result::count_samples(run.part), run.part.run.lost_samples,
                       run.part.run.shortened_stacks, mean_depth(run.part), run.seconds, run.cpu_seconds);
}

// The resolver alone, in samples a second of wall time.
double unwinding_rate(const test::Recording& recording, unsigned threads) {
    Resolver resolver({.events = recording.events});
    test::Replay replay(recording, kCpus);
    RecordBatch batch;
    Nanoseconds spent = 0;
    for (Nanoseconds time = kDrainInterval; time <= kLength / 2; time += kDrainInterval) {
        batch.clear();
        batch.horizon = time;
        replay.drain(batch);
        const Nanoseconds start = os::now();
        resolver.resolve(batch, threads);
        spent += os::now() - start;
        resolver.take_increment();
    }
    return replay.samples_given() / to_seconds(spent);
}

void run(const std::vector<std::string>& command) {
    if (command.empty()) throw Error("usage: replay_bench COMMAND...");
    const test::Recording recording = test::record(command, 4000, 20'000);
    const unsigned threads = default_unwinding_threads();
    fmt::print(R"({{"recorded": {}, "one_thread": {}, "large": {}, "too_large": {}, "threads": {}, )"
               R"("unwound_by_one": {:.0f}, "unwound_by_all": {:.0f}}})"
               "\n",
               recording.batch.samples.size(), describe(100, replay_in_time(recording, 100, kLength, 1)),
               describe(kCpus, replay_in_time(recording, kCpus, kLength, threads)),
               describe(kTooManyCpus, replay_in_time(recording, kTooManyCpus, kLength / 4, threads)), threads,
               unwinding_rate(recording, 1), unwinding_rate(recording, threads));
}

}  // namespace
}  // namespace sepia::collector

int main(int argc, char** argv) {
    try {
        sepia::collector::run({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "replay_bench: %s\n", error.what());
        return 1;
    }
}
