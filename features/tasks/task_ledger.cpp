#include "features/tasks/task_ledger.h"

namespace sepia::collector::tasks {
namespace {

using result::SpanKind;

constexpr size_t kDeepestTask = 256;
constexpr size_t kMostOpenSpans = 1 << 16;  // Of a process.
constexpr size_t kMostLabels = 1 << 16;     // Of a part.
constexpr const char* kLostTask = "[lost]";

const char* key_of(SpanKind kind) {
    return kind == SpanKind::task ? "task" : kind == SpanKind::frame ? "frame" : "region";
}

std::string name_or_placeholder(const std::string& name) {
    return name.empty() ? "[unnamed]" : name;
}

}  // namespace

void TaskLedger::apply(const TaskRecord& record, const AnnotationRecord& annotation) {
    using enum AnnotationRecord::Kind;
    const uint64_t id = annotation.id;
    switch (annotation.kind) {
        case task_begin:
            return begin_task(record, annotation);
        case task_end:
            return end_task(record, id);
        case loose_task_begin:
            return begin_loose(record, {SpanKind::task, id}, annotation.name);
        case loose_task_end:
            return end_loose(record, {SpanKind::task, id});
        case frame_begin:
            return begin_loose(record, {SpanKind::frame, id}, annotation.name);
        case frame_end:
            return end_loose(record, {SpanKind::frame, id});
        case region_begin:
            return begin_loose(record, {SpanKind::region, id}, annotation.name);
        case region_end:
            return end_loose(record, {SpanKind::region, id});
        default:
            return;  // The rest are for tracking.
    }
}

void TaskLedger::see_task(const TaskRecord& record, Ending ending) {
    if (ending.thread) end_thread(record.tid, record.time);
    if (ending.program) end_process(record.pid, record.time);
    if (const auto* annotation = std::get_if<AnnotationRecord>(&record.change)) apply(record, *annotation);
}

TaskLedger::Thread& TaskLedger::thread_of(const TaskRecord& record) {
    const auto [entry, is_new] = threads_.try_emplace(record.tid);
    if (is_new || entry->second.pid != record.pid) {
        entry->second = {.pid = record.pid};
        processes_.try_emplace(record.pid);
    }
    return entry->second;
}

// Where the depth is not the one expected, messages were lost.
void TaskLedger::begin_task(const TaskRecord& record, const AnnotationRecord& task) {
    if (task.id >= kDeepestTask) return;
    Thread& thread = thread_of(record);
    thread.tasks.resize(task.id, {kLostTask, record.time});
    thread.tasks.push_back({name_or_placeholder(task.name), record.time});
}

void TaskLedger::end_task(const TaskRecord& record, size_t depth) {
    Thread& thread = thread_of(record);
    if (depth >= thread.tasks.size()) return;
    write_task(record.tid, thread, depth, record.time);
    thread.tasks.resize(depth);
}

void TaskLedger::begin_loose(const TaskRecord& record, LooseKey key, const std::string& name) {
    auto& spans = processes_[record.pid].spans;
    if (spans.size() < kMostOpenSpans)
        spans.try_emplace(key, OpenSpan{name_or_placeholder(name), record.time});
}

void TaskLedger::end_loose(const TaskRecord& record, LooseKey key) {
    if (auto open = processes_[record.pid].spans.extract(key))
        write_loose(key.first, open.mapped(), record.time);
}

void TaskLedger::end_thread(uint32_t tid, Nanoseconds time) {
    auto ended = threads_.extract(tid);
    for (size_t depth = 0; ended && depth < ended.mapped().tasks.size(); ++depth)
        write_task(tid, ended.mapped(), depth, time);
}

void TaskLedger::end_process(uint32_t pid, Nanoseconds time) {
    const auto ended = processes_.extract(pid);
    if (!ended) return;
    for (const auto& [key, span] : ended.mapped().spans) write_loose(key.first, span, time);
    for (auto thread = threads_.begin(); thread != threads_.end();) {
        const auto current = thread++;
        if (current->second.pid == pid) end_thread(current->first, time);
    }
}

void TaskLedger::end_batch(Nanoseconds horizon, bool ends_part) {
    if (!ends_part) return;
    for (auto& [tid, thread] : threads_) {
        for (size_t depth = 0; depth < thread.tasks.size(); ++depth) write_task(tid, thread, depth, horizon);
    }
    for (const auto& [pid, process] : processes_) {
        for (const auto& [key, span] : process.spans) write_loose(key.first, span, horizon);
    }
}

void TaskLedger::forget_ids() {
    for (auto& [tid, thread] : threads_) {
        for (OpenSpan& task : thread.tasks) task.label = result::kNoLabel;
    }
}

result::LabelId TaskLedger::labels_of(uint32_t tid, result::LabelId outer) {
    if (threads_.empty()) return outer;
    const auto thread = threads_.find(tid);
    if (thread == threads_.end() || thread->second.tasks.empty()) return outer;
    if (outer == result::kNoLabel) return task_label(thread->second, thread->second.tasks.size() - 1);
    for (const OpenSpan& task : thread->second.tasks) outer = label(SpanKind::task, task.name, outer);
    return outer;
}

result::LabelId TaskLedger::task_label(Thread& thread, size_t depth) {
    OpenSpan& task = thread.tasks[depth];
    if (task.label == result::kNoLabel)
        task.label =
            label(SpanKind::task, task.name, depth == 0 ? result::kNoLabel : task_label(thread, depth - 1));
    return task.label;
}

// A program that numbers its tasks must not fill the collector's memory.
result::LabelId TaskLedger::label(SpanKind kind, const std::string& name, result::LabelId outer) {
    const bool fits = timeline_.label_count() < kMostLabels || timeline_.has_label(key_of(kind), name, outer);
    return fits ? timeline_.label(key_of(kind), name, outer)
                : timeline_.label(key_of(kind), "[too many names]");
}

void TaskLedger::write_task(uint32_t tid, Thread& thread, size_t depth, Nanoseconds end) {
    const OpenSpan& task = thread.tasks[depth];
    if (timeline_.is_paused_since(task.start) || task.name == kLostTask) return;
    timeline_.add_span(SpanKind::task, task_label(thread, depth), task.start, end,
                       context_.row_if_known({thread.pid, tid}).value_or(result::kEveryThread));
}

void TaskLedger::write_loose(SpanKind kind, const OpenSpan& span, Nanoseconds end) {
    if (timeline_.is_paused_since(span.start)) return;
    timeline_.add_span(kind, label(kind, span.name, result::kNoLabel), span.start, end);
}

}  // namespace sepia::collector::tasks
