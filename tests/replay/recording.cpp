#include "tests/replay/recording.h"

#include <map>
#include <thread>

#include "collector/analyses/analysis.h"
#include "collector/backends/choice/choice.h"
#include "collector/launch/child.h"

namespace sepia::test {
namespace {

using namespace collector;

// Above the kernel's limit, so that no real process is looked up.
constexpr uint32_t kFirstPid = 5'000'000;

}  // namespace

Recording record(const std::vector<std::string>& command, uint64_t frequency, size_t most_samples) {
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    const Signals signals;
    Child child(find_program(command.front()), command, signals, descriptors);
    const auto backend = open_backend("perf", plan_hotspots({.frequency = frequency}), {child.pid()}).backend;
    Recording recording{backend->setup().events};
    child.release({});
    for (; !child.exit_status(); child.reap()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        recording.batch.horizon = os::now();
        if (recording.batch.samples.size() < most_samples) backend->drain(recording.batch);
    }
    recording.batch.sort_by_time();
    return recording;
}

Replay::Replay(const Recording& recording, uint32_t cpus) : recording_(recording), cpus_(cpus) {
    std::map<uint32_t, size_t> counts;
    for (const SampleRecord& sample : recording.batch.samples) {
        if (++counts[sample.pid] > counts[pid_]) pid_ = sample.pid;
    }
    for (const SampleRecord& sample : recording.batch.samples) {
        if (sample.pid == pid_) samples_.push_back(&sample);
    }
    if (samples_.empty()) throw Error("the command gave no samples");
}

void Replay::start_processes(RecordBatch& batch) const {
    for (const TaskRecord& record : recording_.batch.tasks) {
        if (record.pid == pid_ && (std::holds_alternative<ExecRecord>(record.change) ||
                                   std::holds_alternative<MappingRecord>(record.change)))
            batch.tasks.push_back({0, kFirstPid, kFirstPid, record.change});
    }
    for (uint32_t cpu = 1; cpu < cpus_; ++cpu)
        batch.tasks.push_back({0, kFirstPid + cpu, kFirstPid + cpu, ForkRecord{kFirstPid, kFirstPid}});
}

void Replay::drain(RecordBatch& batch) {
    if (!std::exchange(has_started_, true)) start_processes(batch);
    const uint64_t due = batch.horizon / kMillisecond;
    for (uint32_t cpu = 0; cpu < cpus_; ++cpu) {
        for (uint64_t tick = ticks_; tick < due; ++tick) {
            SampleRecord sample = *samples_[(tick + samples_.size() * cpu / cpus_) % samples_.size()];
            // A timer's interrupt comes up to a few microseconds late.
            sample.time = tick * kMillisecond + kMillisecond / 2 * cpu / cpus_ + sample.time % 4096 + 1;
            sample.period = kMillisecond;
            sample.pid = sample.tid = kFirstPid + cpu;
            sample.cpu = cpu;
            const SampleStacks& recorded = *sample.stacks;
            *(sample.stacks = batch.new_stacks()) = recorded;
            sample.stacks->kernel_chain = batch.copy(recorded.kernel_chain);
            batch.copy_stack(recorded.user.stack, sample.stacks->user);
            batch.samples.push_back(sample);
        }
    }
    ticks_ = std::max(ticks_, due);
}

}  // namespace sepia::test
