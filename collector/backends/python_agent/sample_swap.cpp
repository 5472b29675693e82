#include "collector/backends/python_agent/sample_swap.h"

#include <utility>

#include "collector/backends/timer/record_builder.h"

namespace sepia::collector::python_agent {
namespace {

// An agent that is silent for so many of perf's samples has lost its signal without a word.
constexpr uint32_t kMostUnanswered = 64;
constexpr uint32_t kFewUnanswered = 3;

// Taking a sample lasts less than this, and its frames lie this near to each other.
constexpr Nanoseconds kLongestSignal = 200 * kMicrosecond;
constexpr uint64_t kSignalFramesBytes = 16 << 10;

uint64_t distance_between(uint64_t one, uint64_t other) {
    return std::max(one, other) - std::min(one, other);
}

}  // namespace

// It is in the handler, or on the way between that and the very instruction that was interrupted.
bool SampleSwap::Thread::caused(const SampleRecord& in_kernel) const {
    if (in_kernel.stacks == nullptr || !in_kernel.stacks->has_user_state) return false;
    const unwind::UserState& user = in_kernel.stacks->user;
    return distance_between(user.stack_pointer(), signal_stack) < kSignalFramesBytes ||
           (distance_between(in_kernel.time, time) < kLongestSignal &&
            user.stack_pointer() == registers[arch::kStackPointer] &&
            user.instruction_pointer() == registers[arch::kInstructionPointer]);
}

void SampleSwap::see(const timer::Observation& seen, RecordBatch& batch, std::vector<SampleRecord>& samples) {
    if (seen.kind == SEPIA_AGENT_TAKES_OVER) threads_[seen.tid] = {seen.pid};
    if (seen.kind == SEPIA_AGENT_HANDS_BACK) threads_.erase(seen.tid);
    if (seen.kind != SEPIA_AGENT_SAMPLE) return;
    Thread& thread = threads_[seen.tid];
    const uint64_t events = thread.events;
    thread = {seen.pid,
              0,
              0,
              thread.event,
              seen.time,
              std::to_array(seen.state.registers),
              seen.state.signal_stack};
    const auto recent = std::find_if(samples.rbegin(), samples.rend(), [&seen](const SampleRecord& earlier) {
                            return earlier.time + kLongestSignal < seen.time;
                        }).base();
    const auto is_own = [&](const SampleRecord& earlier) {
        return earlier.tid == seen.tid && earlier.in_kernel && thread.caused(earlier);
    };
    samples.erase(std::remove_if(recent, samples.end(), is_own), samples.end());

    const Nanoseconds time = std::min(seen.state.interval, kSecond * 2);
    samples.push_back({.time = seen.time,
                       .period = counts_time_ ? time : events,
                       .address = seen.state.registers[arch::kInstructionPointer],
                       .stacks = timer::copy_stacks(seen, stacks_, batch),
                       .pid = seen.pid,
                       .tid = seen.tid,
                       .cpu_time = static_cast<uint32_t>(time),
                       .cpu = seen.state.cpu,
                       .event = thread.event});
    has_swapped_ = true;
}

void SampleSwap::see(const TaskRecord& record) {
    if (record.time <= done_until_) return;
    if (std::holds_alternative<ForkRecord>(record.change) ||
        std::holds_alternative<ExecRecord>(record.change))
        perf_was_needed_at_ = record.time;
    if (std::holds_alternative<ExitRecord>(record.change)) threads_.erase(record.tid);
    if (std::holds_alternative<ExecRecord>(record.change))
        std::erase_if(threads_, [&record](const auto& entry) { return entry.second.pid == record.pid; });
}

bool SampleSwap::is_replaced(const SampleRecord& sample) {
    const auto found = threads_.find(sample.tid);
    if (sample.time <= done_until_) return false;
    if (found == threads_.end() || sample.in_kernel || found->second.unanswered >= kFewUnanswered)
        perf_was_needed_at_ = sample.time;
    if (found == threads_.end()) return false;
    Thread& thread = found->second;
    if (sample.in_kernel) return thread.caused(sample);
    if (thread.unanswered == kMostUnanswered) return false;
    ++thread.unanswered;
    thread.events += sample.period;
    thread.event = sample.event;
    return true;
}

void SampleSwap::apply(std::span<const timer::Observation> seen, RecordBatch& batch) {
    if (!seen.empty() || !threads_.empty()) {
        batch.sort_by_time();
        std::vector<SampleRecord> samples;
        auto task = batch.tasks.begin();
        const auto see_tasks_until = [&](Nanoseconds time) {
            for (; task != batch.tasks.end() && task->time <= time; ++task) see(*task);
        };
        const auto catch_up = [&](Nanoseconds time) {
            for (; !seen.empty() && seen.front().time <= time; seen = seen.subspan(1)) {
                see_tasks_until(seen.front().time);
                see(seen.front(), batch, samples);
            }
            see_tasks_until(time);
        };
        for (const SampleRecord& sample : batch.samples) {
            catch_up(sample.time);
            if (!is_replaced(sample)) samples.push_back(sample);
        }
        catch_up(UINT64_MAX);
        batch.samples = std::move(samples);
    } else {
        perf_was_needed_at_ = batch.horizon;
    }
    done_until_ = batch.horizon;
}

}  // namespace sepia::collector::python_agent
