// The tasks, frames and regions that a target announces, as spans; and its open tasks, as its samples'
// labels.
#pragma once

#include <map>
#include <unordered_map>

#include "collector/ledgers/ledger_context.h"

namespace sepia::collector::tasks {

// It goes by ids alone, since a backend may not have seen the thread yet.
class TaskLedger final : public Ledger {
public:
    explicit TaskLedger(LedgerContext& context) : context_(context), timeline_(context.timeline()) {}

    void see_task(const TaskRecord& record, Ending ending) override;
    result::LabelId labels_of(uint32_t tid, result::LabelId outer) override;

    // What is still open ends with a part, and goes on in the next.
    void end_batch(Nanoseconds horizon, bool ends_part) override;
    void forget_ids() override;

private:
    struct OpenSpan {
        std::string name;
        Nanoseconds start = 0;
        result::LabelId label = result::kNoLabel;  // Made on first use.
    };
    struct Thread {
        uint32_t pid = 0;
        std::vector<OpenSpan> tasks;  // Outermost first.
    };
    using LooseKey = std::pair<result::SpanKind, uint64_t>;
    struct Process {
        std::map<LooseKey, OpenSpan> spans;
    };

    void apply(const TaskRecord& record, const AnnotationRecord& annotation);
    Thread& thread_of(const TaskRecord& record);
    void begin_task(const TaskRecord& record, const AnnotationRecord& task);
    void end_task(const TaskRecord& record, size_t depth);
    void begin_loose(const TaskRecord& record, LooseKey key, const std::string& name);
    void end_loose(const TaskRecord& record, LooseKey key);
    void end_thread(uint32_t tid, Nanoseconds time);
    void end_process(uint32_t pid, Nanoseconds time);

    result::LabelId task_label(Thread& thread, size_t depth);
    result::LabelId label(result::SpanKind kind, const std::string& name, result::LabelId outer);
    void write_task(uint32_t tid, Thread& thread, size_t depth, Nanoseconds end);
    void write_loose(result::SpanKind kind, const OpenSpan& span, Nanoseconds end);

    LedgerContext& context_;
    Timeline& timeline_;
    std::unordered_map<uint32_t, Thread> threads_;
    std::unordered_map<uint32_t, Process> processes_;  // Each that has announced anything.
};

}  // namespace sepia::collector::tasks
