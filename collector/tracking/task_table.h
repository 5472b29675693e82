// The living threads and processes of the target, as its task records describe them.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "collector/tracking/address_space.h"
#include "collector/tracking/announcements.h"
#include "collector/tracking/jit_names.h"
#include "collector/tracking/module_registry.h"
#include "collector/tracking/moved_code.h"
#include "collector/tracking/recorded_code.h"

namespace sepia::collector {

// One program image. An exec makes a new one.
struct TrackedProcess {
    uint32_t pid = 0;
    std::string name;
    std::string cgroup;  // Read when it is first sampled.
    AddressSpace code;
    SharedModule jit;
    std::shared_ptr<JitNames> jit_names;  // Of `jit`. Null for a recording, whose files grow no more.
    std::shared_ptr<unwind::ManagedFrames> managed;  // Its JVM or V8, or null.
    bool has_new_files = true;                       // Since they were searched for one.
    MovedCodeClues moved_code;
    std::unordered_set<uint32_t> living_threads;
    bool in_exec = false;  // Its user registers may still be the former program's.
    std::optional<result::ProcessId> row;

    // Whether an address may mean something else at `time` than it did at the last sample.
    bool advance_jit_names(Nanoseconds time) const { return jit_names && jit_names->advance_to(time); }

    // Null leaves it to the writing thread, as for the code that a child has inherited.
    symbols::SharedJitEntry jit_name_at(const CodeModule* module, RuntimeAddress address) const {
        return jit_names && module == jit.get() ? jit_names->find(address) : nullptr;
    }
};

struct TrackedThread {
    uint32_t tid = 0;
    std::string name;
    std::shared_ptr<TrackedProcess> process;
    bool exited = false;
    std::optional<result::ThreadId> row;

    // Its previous sample.
    Nanoseconds last_time = 0;
    uint32_t last_cpu = 0;
    RuntimeAddress last_unreadable_page = 0;
};

class TaskTable {
public:
    explicit TaskTable(std::vector<std::string> search_directories, RecordedCode* recorded = nullptr)
        : modules_(std::move(search_directories)), recorded_(recorded) {}

    // What applying it would end.
    Ending ending_of(const TaskRecord& record);
    void apply(const TaskRecord& record);

    TrackedThread& thread_of(const SampleRecord& sample) {
        announced_.note_sample(sample.pid);
        return thread(sample.pid, sample.tid);
    }

    // Makes one up where its fork was never seen.
    TrackedThread& thread(uint32_t pid, uint32_t tid) {
        if (last_ == nullptr || last_->tid != tid || last_->process->pid != pid)
            last_ = &find_thread(pid, tid);
        return *last_;
    }

    // Makes none up.
    TrackedThread* known_thread(uint32_t pid, uint32_t tid);

    const Announcements& announced() const { return announced_; }

    // Empty where it is not known.
    std::string cgroup_of(const TrackedThread& thread) const;

    // `visit` gets the module of each file that is mapped from now on.
    void on_mapping(std::function<void(CodeModule&)> visit) { on_mapping_ = std::move(visit); }

    // Takes a running process's threads and mappings from /proc.
    void adopt(uint32_t pid);

    // From now on, does so for each process that turns up without having been forked.
    void adopt_strangers() { adopts_strangers_ = true; }

    // Returns the sources, among those that the result knows, that will get no more locations.
    std::vector<finalize::Namer::SourceId> let_go_of_unused_code(Nanoseconds now) {
        forget_exited(now);
        return modules_.let_go_of_unused(now);
    }

    Notes take_notes() { return std::exchange(*notes_, {}); }

    // For a new part, which starts with no rows.
    void forget_rows();

private:
    TrackedThread& find_thread(uint32_t pid, uint32_t tid);
    TrackedThread& start_thread(uint32_t tid, std::string name, std::shared_ptr<TrackedProcess> process);
    std::shared_ptr<TrackedProcess> start_process(uint32_t pid, std::string name);
    void retire(TrackedThread& thread, Nanoseconds time);
    void forget_exited(Nanoseconds now);
    SharedModule new_jit_module(const TaskRecord& record, const MappingRecord* dump);
    void set_jit_module(TrackedProcess& process, SharedModule module);

    void apply(const TaskRecord& record, const MappingRecord& mapping);
    void apply(const TaskRecord& record, const ForkRecord& fork);
    void apply(const TaskRecord& record, const ExecRecord& exec);
    void apply(const TaskRecord& record, const NameRecord& name);
    void apply(const TaskRecord& record, const ExitRecord& exit);
    void apply(const TaskRecord&, const auto& /*about_no_task*/) {}

    Announcements announced_;
    ModuleRegistry modules_;
    RecordedCode* recorded_;  // Takes the place of `modules_`, unless it is null.
    MovedCode moved_code_;
    std::shared_ptr<Notes> notes_ = std::make_shared<Notes>();  // Each process's JitNames adds to them.
    std::unordered_map<uint32_t, TrackedThread> threads_;
    std::unordered_map<uint32_t, std::shared_ptr<TrackedProcess>> processes_;  // Those with a living thread.
    std::deque<std::pair<Nanoseconds, uint32_t>> exits_;
    std::function<void(CodeModule&)> on_mapping_;
    TrackedThread* last_ = nullptr;
    bool adopts_strangers_ = false;
};

}  // namespace sepia::collector
