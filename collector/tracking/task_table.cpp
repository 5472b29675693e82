#include "collector/tracking/task_table.h"

#include "collector/tracking/live_process.h"
#include "common/symbols/jit_dump.h"

namespace sepia::collector {
namespace {

// A thread can be sampled in the kernel for a while after its exit record.
constexpr Nanoseconds kKeptAfterExit = kSecond;

// The kernel reports the idle task as 0, and one that has already given up its id as -1.
const char* name_of_stranger(uint32_t pid) {
    return pid == 0 ? "swapper" : pid == UINT32_MAX ? "[exiting]" : "[unknown]";
}

}  // namespace

Ending TaskTable::ending_of(const TaskRecord& record) {
    if (const auto* annotation = std::get_if<AnnotationRecord>(&record.change))
        return {.program = annotation->kind == AnnotationRecord::Kind::program};
    // A backend may make up an exec for a process that it sees for the first time, in the middle of its work.
    if (const auto* exec = std::get_if<ExecRecord>(&record.change))
        return {.program = processes_.contains(record.pid) && !announced_.is_late_news(record.pid, *exec)};
    if (!std::holds_alternative<ExitRecord>(record.change)) return {};
    const auto process = processes_.find(record.pid);
    if (process == processes_.end()) return {.thread = true, .program = true};
    const auto& living = process->second->living_threads;
    return {.thread = true, .program = living.size() == living.count(record.tid)};
}

std::string TaskTable::cgroup_of(const TrackedThread& thread) const {
    return recorded_ != nullptr ? recorded_->cgroup_of(thread.process->pid) : live::cgroup(thread.tid);
}

void TaskTable::apply(const TaskRecord& record) {
    announced_.apply(record, ending_of(record));
    forget_exited(record.time);
    std::visit([&](const auto& change) { apply(record, change); }, record.change);
}

void TaskTable::adopt(uint32_t pid) {
    for (const TaskRecord& record : live::describe_process(pid, 0)) apply(record);
}

void TaskTable::forget_rows() {
    for (auto& [tid, thread] : threads_) {
        thread.row.reset();
        thread.process->row.reset();
    }
}

TrackedThread* TaskTable::known_thread(uint32_t pid, uint32_t tid) {
    const auto known = threads_.find(tid);
    return known != threads_.end() && known->second.process->pid == pid ? &known->second : nullptr;
}

TrackedThread& TaskTable::find_thread(uint32_t pid, uint32_t tid) {
    if (adopts_strangers_ && known_thread(pid, tid) == nullptr && !processes_.contains(pid)) adopt(pid);
    if (TrackedThread* known = known_thread(pid, tid)) return *known;
    const auto found = processes_.find(pid);
    const auto process =
        found != processes_.end() ? found->second : start_process(pid, name_of_stranger(pid));
    return start_thread(tid, process->name, process);
}

TrackedThread& TaskTable::start_thread(uint32_t tid, std::string name,
                                       std::shared_ptr<TrackedProcess> process) {
    process->living_threads.insert(tid);
    return threads_[tid] = {.tid = tid, .name = std::move(name), .process = std::move(process)};
}

std::shared_ptr<TrackedProcess> TaskTable::start_process(uint32_t pid, std::string name) {
    return processes_[pid] =
               std::make_shared<TrackedProcess>(TrackedProcess{.pid = pid, .name = std::move(name)});
}

void TaskTable::retire(TrackedThread& thread, Nanoseconds time) {
    thread.exited = true;
    exits_.emplace_back(time, thread.tid);
}

void TaskTable::forget_exited(Nanoseconds now) {
    for (; !exits_.empty() && exits_.front().first + kKeptAfterExit < now; exits_.pop_front()) {
        const auto thread = threads_.find(exits_.front().second);
        if (thread != threads_.end() && thread->second.exited) threads_.erase(thread);
        last_ = nullptr;
    }
}

// Null where `dump` cannot be opened.
SharedModule TaskTable::new_jit_module(const TaskRecord& record, const MappingRecord* dump) {
    if (recorded_ != nullptr) return recorded_->new_jit_module(record.pid, dump);
    if (dump == nullptr) return modules_.new_jit_module(record.pid, record.tid);
    std::string ignored;
    os::Descriptor file = live::open_mapped_file(record.tid, *dump, ignored);
    return file ? modules_.new_jit_module(record.pid, record.tid, std::move(file)) : nullptr;
}

void TaskTable::set_jit_module(TrackedProcess& process, SharedModule module) {
    process.jit = std::move(module);
    if (recorded_ == nullptr) process.jit_names = std::make_shared<JitNames>(process.jit->source(), notes_);
}

void TaskTable::apply(const TaskRecord& record, const MappingRecord& mapping) {
    TrackedProcess& process = *thread(record.pid, record.tid).process;
    if (recorded_ == nullptr) process.code.belongs_to(record.pid);
    const RuntimeAddress end = mapping.start + mapping.length;
    // A JIT maps its jitdump file as if it were code, just so that profilers find it.
    if (symbols::is_jit_dump_path(live::mapped_path(mapping))) {
        if (SharedModule jit = new_jit_module(record, &mapping)) {
            set_jit_module(process, std::move(jit));
            process.code.reassign_jit_code(process.jit);
        }
        return;
    }
    const std::optional<Mapping> moved = moved_code_.find(record, mapping, process.code, process.moved_code,
                                                          recorded_ != nullptr ? nullptr : &modules_);
    if (SharedModule module = moved                  ? nullptr
                              : recorded_ != nullptr ? recorded_->module_for(mapping)
                                                     : modules_.module_for(record.tid, mapping)) {
        if (on_mapping_) on_mapping_(*module);
        process.has_new_files = true;
        const bool is_vdso = module->source().kind == result::ModuleKind::vdso;
        if (process.code.mappings().empty()) process.moved_code.program = module;
        process.code.map({mapping.start, end, is_vdso ? 0 : raw(mapping.offset), std::move(module)});
        return;
    }
    if (!process.jit) set_jit_module(process, new_jit_module(record, nullptr));
    process.code.map({mapping.start, end, mapping.start, process.jit});
    if (!moved) return;
    if (on_mapping_) on_mapping_(*moved->module);
    process.code.map(*moved);
}

void TaskTable::apply(const TaskRecord& record, const ForkRecord& fork) {
    const TrackedThread& parent = thread(fork.parent_pid, fork.parent_tid);
    auto process = parent.process;
    if (record.pid != fork.parent_pid) {
        process = start_process(record.pid, parent.name);
        process->moved_code.program = parent.process->moved_code.program;
        process->code = parent.process->code;
        if (recorded_ == nullptr) process->code.belongs_to(record.pid);
    }
    start_thread(record.tid, parent.name, process);
}

void TaskTable::apply(const TaskRecord& record, const ExecRecord& exec) {
    // A thread that is not the first takes over the first one's id, and its own never exits.
    if (const auto former = processes_.find(record.pid); former != processes_.end()) {
        for (const uint32_t tid : former->second->living_threads) {
            if (const auto found = threads_.find(tid); found != threads_.end())
                retire(found->second, record.time);
        }
    }
    start_thread(record.tid, exec.name, start_process(record.pid, exec.name)).process->in_exec = true;
}

void TaskTable::apply(const TaskRecord& record, const NameRecord& name) {
    TrackedThread& renamed = thread(record.pid, record.tid);
    renamed.name = name.name;
    if (record.tid == record.pid) renamed.process->name = name.name;
}

void TaskTable::apply(const TaskRecord& record, const ExitRecord&) {
    TrackedThread& exiting = thread(record.pid, record.tid);
    retire(exiting, record.time);
    exiting.process->living_threads.erase(record.tid);
    if (!exiting.process->living_threads.empty()) return;
    // What a JIT has held back until its exit may show that names were wrong.
    if (exiting.process->jit_names) exiting.process->jit_names->take_last_look(record.time);
    processes_.erase(record.pid);
}

}  // namespace sepia::collector
