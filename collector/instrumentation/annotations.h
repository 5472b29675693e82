// What the target has announced and is still true: its open tasks and frames, thread names and JIT code.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "collector/pipeline/timeline.h"

namespace sepia::collector {

// Belongs to the resolving thread. It goes by ids alone, since a backend may not have seen the thread yet.
class Annotations {
public:
    using RowOfThread = std::function<result::ThreadId(uint32_t pid, uint32_t tid)>;

    Annotations(Timeline& timeline, RowOfThread row_of) : timeline_(timeline), row_of_(std::move(row_of)) {}

    void apply(const TaskRecord& record, const AnnotationRecord& annotation);

    // The timer backend reports an exec only with the first sample after it, when the new program may have
    // begun its tasks already. Those must not end with the former program's.
    void apply(const TaskRecord& record, const ExecRecord& exec);
    void note_sample(uint32_t pid);

    // What is still open ends with these. After a part, it goes on in the next.
    void end_thread(uint32_t tid, Nanoseconds time);
    void end_process(uint32_t pid, Nanoseconds time);
    void end_part(Nanoseconds time);

    // The thread's open tasks, innermost first.
    result::LabelId labels_of(uint32_t tid) { return threads_.empty() ? result::kNoLabel : find_labels(tid); }

    // These two are null where the target said nothing.
    const std::string* name_of(uint32_t tid) const;
    symbols::SharedJitEntry code_at(uint32_t pid, RuntimeAddress address) const;

private:
    struct OpenSpan {
        std::string name;
        Nanoseconds start = 0;
        result::LabelId label = result::kNoLabel;  // Made on first use.
    };
    struct Thread {
        uint32_t pid = 0;
        std::string name;
        std::vector<OpenSpan> tasks;  // Outermost first.
    };
    using LooseKey = std::pair<result::SpanKind, uint64_t>;
    struct Process {
        std::map<LooseKey, OpenSpan> spans;
        symbols::JitCode code;
        std::optional<std::string>
            unsampled_program;  // Its name, from its first contact to its first sample.
    };

    Thread& thread_of(const TaskRecord& record);
    void begin_task(const TaskRecord& record, const AnnotationRecord& task);
    void end_task(const TaskRecord& record, size_t depth);
    void begin_loose(const TaskRecord& record, LooseKey key, const std::string& name);
    void end_loose(const TaskRecord& record, LooseKey key);

    result::LabelId find_labels(uint32_t tid);
    result::LabelId task_label(Thread& thread, size_t depth);
    result::LabelId label(result::SpanKind kind, const std::string& name, result::LabelId outer);
    void write_task(uint32_t tid, Thread& thread, size_t depth, Nanoseconds end);
    void write_loose(result::SpanKind kind, const OpenSpan& span, Nanoseconds end);

    Timeline& timeline_;
    RowOfThread row_of_;
    std::unordered_map<uint32_t, Thread> threads_;
    std::unordered_map<uint32_t, Process> processes_;  // Each that has announced anything.
    uint64_t code_serial_ = 0;
};

}  // namespace sepia::collector
