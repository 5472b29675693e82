// Samples a command, then unwinds the samples of its busiest process with Sepia's unwinder and with libdwfl.
// Prints, as JSON, how far they agree and what a frame costs each with warm caches.
// Usage: unwind_bench COMMAND...
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <map>

#include "collector/tracking/task_table.h"
#include "collector/unwind/frame_state.h"
#include "collector/unwind/unwinder.h"
#include "tests/replay/recording.h"

namespace sepia::collector {
namespace {

using Frames = std::vector<RuntimeAddress>;

constexpr size_t kMostSamples = 20000;
constexpr int kTimedPasses = 3;

struct Recorded {
    std::vector<MappingRecord> mappings;
    std::vector<const unwind::UserState*> samples;
};
using Processes = std::map<std::shared_ptr<TrackedProcess>, Recorded>;

Processes by_process(const RecordBatch& batch, TaskTable& tasks) {
    Processes processes;
    auto task = batch.tasks.begin();
    for (const SampleRecord& sample : batch.samples) {
        for (; task != batch.tasks.end() && task->time <= sample.time; ++task) {
            tasks.apply(*task);
            if (const auto* mapping = std::get_if<MappingRecord>(&task->change)) {
                processes[tasks.thread(task->pid, task->tid).process].mappings.push_back(*mapping);
            }
        }
        if (sample.in_kernel) continue;
        processes[tasks.thread(sample.pid, sample.tid).process].samples.push_back(&sample.stacks->user);
    }
    return processes;
}

class Libdwfl {
public:
    Libdwfl(const std::vector<MappingRecord>& mappings, AddressSpace& code)
        : dwfl_(dwfl_begin(&kFinders), dwfl_end) {
        for (const MappingRecord& record : mappings) {
            const Mapping* mapping = code.find(record.start);
            if (!record.path.starts_with('/') || mapping == nullptr) continue;
            const uint64_t bias = record.start - mapping->module->stored_address(raw(record.offset));
            dwfl_report_elf(dwfl_.get(), record.path.c_str(), record.path.c_str(), -1, bias, true);
        }
        dwfl_report_end(dwfl_.get(), nullptr, nullptr);
        if (!dwfl_attach_state(dwfl_.get(), nullptr, kThread, &kThreadCallbacks, this))
            throw Error(dwfl_errmsg(-1));
    }

    void unwind(const unwind::UserState& state, Frames& frames) {
        state_ = &state;
        frames.clear();
        const auto add = [](Dwfl_Frame* frame, void* list) -> int {
            Dwarf_Addr address = 0;
            bool interrupted = false;
            if (!dwfl_frame_pc(frame, &address, &interrupted)) return DWARF_CB_ABORT;
            auto& found = *static_cast<Frames*>(list);
            found.push_back(interrupted ? address : address - 1);
            return found.size() < unwind::kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
        };
        dwfl_getthread_frames(dwfl_.get(), kThread, add, &frames);
    }

private:
    static constexpr pid_t kThread = 1;
    static constexpr Dwfl_Callbacks kFinders{.find_debuginfo = [](auto...) { return -1; }};
    static const Dwfl_Thread_Callbacks kThreadCallbacks;

    std::unique_ptr<Dwfl, void (*)(Dwfl*)> dwfl_;
    const unwind::UserState* state_ = nullptr;
};

const Dwfl_Thread_Callbacks Libdwfl::kThreadCallbacks{
    .next_thread = [](Dwfl*, void* self,
                      void** thread) { return std::exchange(*thread, self) == nullptr ? kThread : 0; },
    .memory_read =
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* value, void* self) {
            const auto word = unwind::StackMemory(*static_cast<Libdwfl*>(self)->state_).read_word(address);
            *value = word.value_or(0);
            return word.has_value();
        },
    .set_initial_registers =
        [](Dwfl_Thread* thread, void* self) {
            const auto& registers = static_cast<Libdwfl*>(self)->state_->registers;
            return dwfl_thread_state_registers(thread, 0, registers.size(), registers.data());
        }};

template <class Unwind>
double nanoseconds_per_frame(const Recorded& recorded, Unwind unwind) {
    Frames frames;
    double best = 1e18;
    for (int pass = 0; pass < kTimedPasses; ++pass) {
        size_t count = 0;
        const Nanoseconds start = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
        for (const unwind::UserState* state : recorded.samples) {
            unwind(*state, frames);
            count += frames.size();
        }
        best = std::min(best, static_cast<double>(os::read_clock(CLOCK_THREAD_CPUTIME_ID) - start) / count);
    }
    return best;
}

void compare(AddressSpace& code, const Recorded& recorded) {
    Libdwfl libdwfl(recorded.mappings, code);
    size_t same = 0, longer = 0, declined = 0, different = 0, frame_count = 0;
    Frames ours, theirs;
    for (const unwind::UserState* state : recorded.samples) {
        const result::StackRoot root = unwind::unwind(*state, code, ours).root;
        libdwfl.unwind(*state, theirs);
        frame_count += ours.size();
        const auto [our_rest, their_rest] =
            std::mismatch(ours.begin(), ours.end(), theirs.begin(), theirs.end());
        // Where tables fail it, libdwfl guesses from the frame pointer, and Sepia stops.
        const bool has_no_tables = std::any_of(ours.begin(), our_rest, [&](RuntimeAddress address) {
            const auto kind = code.rule_at(address).kind;
            return (kind != unwind::FrameRule::Kind::simple && kind != unwind::FrameRule::Kind::general) ||
                   code.find(address)->module->source().kind == result::ModuleKind::vdso;
        });
        if (ours == theirs) {
            ++same;
        } else if (their_rest == theirs.end()) {
            ++longer;
        } else {
            ++(has_no_tables || (our_rest == ours.end() && is_truncated(root)) ? declined : different);
        }
    }
    const double our_cost = nanoseconds_per_frame(
        recorded,
        [&](const unwind::UserState& state, Frames& frames) { unwind::unwind(state, code, frames); });
    const double their_cost = nanoseconds_per_frame(
        recorded, [&](const unwind::UserState& state, Frames& frames) { libdwfl.unwind(state, frames); });
    fmt::print(
        R"({{"samples": {}, "frames": {}, "same": {}, "libdwfl_stopped_early": {}, "libdwfl_guessed": {}, )"
        R"("different": {}, "sepia_ns_per_frame": {:.1f}, "libdwfl_ns_per_frame": {:.1f}, "ratio": {:.1f}}})"
        "\n",
        recorded.samples.size(), frame_count, same, longer, declined, different, our_cost, their_cost,
        their_cost / our_cost);
}

void run(const std::vector<std::string>& command) {
    if (command.empty()) throw Error("usage: unwind_bench COMMAND...");
    const RecordBatch batch = test::record(command, 1000, kMostSamples).batch;
    TaskTable tasks({});
    const Processes processes = by_process(batch, tasks);
    const auto busiest = std::max_element(
        processes.begin(), processes.end(),
        [](const auto& a, const auto& b) { return a.second.samples.size() < b.second.samples.size(); });
    if (busiest == processes.end() || busiest->second.samples.empty())
        throw Error("the command gave no samples");
    compare(busiest->first->code, busiest->second);
}

}  // namespace
}  // namespace sepia::collector

int main(int argc, char** argv) {
    try {
        sepia::collector::run({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "unwind_bench: %s\n", error.what());
        return 1;
    }
}
