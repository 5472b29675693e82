// What a ledger can ask of the stages, and where it writes.
#pragma once

#include <optional>
#include <span>

#include "collector/ledgers/ledger.h"
#include "collector/stages/stages.h"

namespace sepia::collector {

struct TaskId {
    uint32_t pid = 0;
    uint32_t tid = 0;
};

// A stack that a ledger keeps. It has no ids, so it outlasts a part.
struct KeptStack {
    result::StackRoot root = result::StackRoot::not_collected;
    std::vector<RuntimeAddress> frames;  // As CallStack::user, and never empty.
    std::vector<ScriptFrame> scripts;

    // Those of a shim, unless there are no others.
    void remove_frames_in(RuntimeAddress start, uint64_t bytes);
};

// Owns the ledgers, and outlives them.
class LedgerContext {
public:
    LedgerContext(Stages& stages, std::span<const OpenLedger> ledgers);
    LedgerContext(const LedgerContext&) = delete;
    LedgerContext& operator=(const LedgerContext&) = delete;

    const std::vector<std::unique_ptr<Ledger>>& ledgers() const { return ledgers_; }
    const StageSettings& settings() const { return stages_.settings; }
    const std::vector<PlannedEvent>& events() const { return stages_.settings.events; }

    Timeline& timeline() { return stages_.timeline; }
    PendingRows& rows() { return stages_.output.rows; }
    void add_note(Note note) { stages_.output.notes.push_back(std::move(note)); }
    void add_sample(const result::Sample& sample) { stages_.output.samples.push_back(sample); }

    // The first makes up a thread that no backend has reported. For such a one the others give nothing.
    result::ThreadId row_of(TaskId task) { return stages_.threads.row_of(thread(task)); }
    std::optional<result::ThreadId> row_if_known(TaskId task);
    const std::string* name_if_known(TaskId task);
    result::ProcessId process_row_of(TaskId task);

    // Just the instruction where the plan wants no stacks.
    KeptStack unwind(TaskId task, const unwind::UserState& state);

    // For each UserState::python of a shim's own records, in order, whether or not it is unwound.
    void learn_python_code(std::span<const std::byte> items) { stages_.python.learn(items); }

    // Of --region. A stack that is not known has no frames.
    bool is_in_scope(TaskId task, const KeptStack& stack);

    // A sample of the thread with its stack and labels, and with no event, time or weight yet.
    result::Sample sample_at(TaskId task, const KeptStack& stack);

    // The same with no labels, and a name such as "[short waits]" in place of a stack.
    result::Sample sample_at(TaskId task, std::string_view stand_in);

    // Of an instruction, of the task's or the kernel's. It holds until the next task record or batch.
    result::LocationId location_at(TaskId task, RuntimeAddress address);

    // Null where no code is known to be there.
    const Mapping* mapping_at(TaskId task, RuntimeAddress address) {
        return thread(task).process->code.find(address);
    }

    // Null for the heap, stacks and what has no symbol.
    const std::string* variable_at(TaskId task, RuntimeAddress address);

    // Of all ledgers.
    result::LabelId labels_of(uint32_t tid) const {
        result::LabelId labels = result::kNoLabel;
        for (const auto& ledger : ledgers_) labels = ledger->labels_of(tid, labels);
        return labels;
    }

    // For a ledger that learns of a thread's work only later, and so keeps its own copies of what is tracked.
    TrackedThread& tracked(TaskId task) { return thread(task); }
    TrackedThread* tracked_if_known(TaskId task) { return stages_.tasks.known_thread(task.pid, task.tid); }
    result::ThreadId row_of(TrackedThread& kept) { return stages_.threads.row_of(kept); }
    Frame frame_at(AddressSpace& code, RuntimeAddress address) const {
        return stages_.frames.plain(code, address);
    }
    bool is_in_scope(AddressSpace& code, RuntimeAddress address) {
        return !stages_.regions.is_active() || stages_.regions.holds_any(code, std::span(&address, 1), {});
    }
    StackInterner& stacks() { return stages_.stacks; }

private:
    TrackedThread& thread(TaskId task) { return stages_.tasks.thread(task.pid, task.tid); }

    Stages& stages_;
    std::vector<std::unique_ptr<Ledger>> ledgers_;
};

}  // namespace sepia::collector
