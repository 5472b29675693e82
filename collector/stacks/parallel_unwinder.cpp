#include "collector/stacks/parallel_unwinder.h"

#include <atomic>
#include <future>

namespace sepia::collector {
namespace {

constexpr size_t kBlockSamples = 64;
// Fewer do not repay the start of a thread.
constexpr size_t kSamplesForAThread = 256;

// What is known of a process's code without decoding anything, and so without changing anything.
class KnownCode final : public unwind::RuleSource {
public:
    explicit KnownCode(const AddressSpace& code) : code_(code) {}

    bool missed() const { return missed_; }

    unwind::FrameRule rule_at(RuntimeAddress address) override {
        const Mapping* mapping = find(address);
        if (mapping == nullptr) return {};
        return or_miss(mapping->module->known_rule_at(mapping->offset_of(address)));
    }

    unwind::CallSite call_before(RuntimeAddress address) override {
        const Mapping* mapping = find(address - 1);
        if (mapping == nullptr) return unwind::CallSite::none;
        return or_miss(mapping->module->known_call_before(mapping->offset_of(address)));
    }

    std::optional<arch::TracedFrame> traced_frame_at(arch::CodePoint point) override {
        const auto* frame = code_.known_traced_frame_at(point);
        missed_ |= frame == nullptr;
        return frame != nullptr ? *frame : std::nullopt;
    }

    // Only the resolving thread may take note of what changes the answer below.
    void note_frame_pointer(bool is_set) override { missed_ |= !is_set && code_.sets_frame_pointers(); }
    bool is_seen_to_set_frame_pointers() override { return code_.sets_frame_pointers(); }

private:
    const Mapping* find(RuntimeAddress address) {
        if (last_ == nullptr || !last_->holds(address)) last_ = code_.search(address);
        return last_;
    }

    template <class Answer>
    Answer or_miss(const std::optional<Answer>& answer) {
        missed_ |= !answer;
        return answer.value_or(Answer{});
    }

    const AddressSpace& code_;
    const Mapping* last_ = nullptr;
    bool missed_ = false;
};

// By pid, when the batch first changes its code.
std::unordered_map<uint32_t, Nanoseconds> first_changes(const RecordBatch& batch) {
    std::unordered_map<uint32_t, Nanoseconds> changes;
    for (const TaskRecord& record : batch.tasks) {
        const auto* fork = std::get_if<ForkRecord>(&record.change);
        if (std::holds_alternative<MappingRecord>(record.change) ||
            std::holds_alternative<ExecRecord>(record.change) || (fork && fork->parent_pid != record.pid))
            changes.try_emplace(record.pid, record.time);
    }
    return changes;
}

}  // namespace

void ParallelUnwinder::unwind(const RecordBatch& batch, TaskTable& tasks, const StackInterner& stacks,
                              unsigned most_threads) {
    samples_.clear();
    const size_t threads = std::min<size_t>(most_threads, batch.samples.size() / kSamplesForAThread);
    if (threads < 2) return;
    samples_.resize(batch.samples.size());
    const size_t blocks = (samples_.size() + kBlockSamples - 1) / kBlockSamples;
    frames_.resize(std::max(frames_.size(), blocks));

    const auto changes = first_changes(batch);
    const auto code_of = [&](const SampleRecord& sample) -> const AddressSpace* {
        if (sample.stacks == nullptr || !sample.stacks->has_user_state) return nullptr;
        if (!sample.stacks->user.python.empty()) return nullptr;  // It needs its frames' stack pointers too.
        const auto change = changes.find(sample.pid);
        if (change != changes.end() && change->second <= sample.time) return nullptr;
        const TrackedThread* thread = tasks.known_thread(sample.pid, sample.tid);
        return thread == nullptr || thread->exited ? nullptr : &thread->process->code;
    };
    const auto unwind_block = [&](size_t block, std::vector<RuntimeAddress>& frames) {
        std::vector<RuntimeAddress>& kept = frames_[block];
        kept.clear();
        std::array<size_t, kBlockSamples + 1> starts{};
        const size_t first = block * kBlockSamples;
        const size_t count = std::min(kBlockSamples, samples_.size() - first);
        for (size_t index = 0; index < count; ++index) {
            const SampleRecord& sample = batch.samples[first + index];
            if (const AddressSpace* space = code_of(sample)) {
                KnownCode code(*space);
                Unwound& unwound = samples_[first + index];
                unwound.outcome =
                    unwind::unwind(sample.stacks->user, code, frames, sample.stacks->user_chain);
                unwound.known = stacks.look_up(unwound.outcome.root, frames, *space);
                if (!code.missed()) kept.insert(kept.end(), frames.begin(), frames.end());
            }
            starts[index + 1] = kept.size();
        }
        for (size_t index = 0; index < count; ++index)
            samples_[first + index].frames = {kept.data() + starts[index], kept.data() + starts[index + 1]};
    };

    std::atomic<size_t> next_block = 0;
    const auto work = [&] {
        std::vector<RuntimeAddress> frames;
        for (size_t block = next_block++; block < blocks; block = next_block++) unwind_block(block, frames);
    };
    // Where no thread can be started, a deferred one finds the work done.
    std::vector<std::future<void>> others;
    while (others.size() + 1 < threads)
        others.push_back(std::async(std::launch::async | std::launch::deferred, work));
    work();
    for (std::future<void>& other : others) other.get();
}

}  // namespace sepia::collector
