#include "collector/pipeline/resolver.h"

#include <numeric>

#include "arch/address_space.h"
#include "collector/tracking/live_process.h"
#include "collector/unwind/recorded_chain.h"
#include "collector/unwind/unwinder.h"
#include "common/pmu/cpu.h"
#include "features/waits/ledger.h"

namespace sepia::collector {
namespace {

using result::StackRoot;

// Untouched pages cost nothing, and growing by doubling would touch twice the memory.
constexpr size_t kRowsReserved = 1 << 16;

SharedModule special_module(result::ModuleKind kind) {
    return std::make_shared<CodeModule>(finalize::CodeSource{.kind = kind});
}

// A system call that finds no stack has taken the process's memory away: it is an exec or an exit.
bool has_lost_its_memory(const unwind::UserState& user, const TrackedThread& thread) {
    return user.stack.empty() && (thread.exited || arch::shows_system_call(user.registers));
}

}  // namespace

Resolver::Resolver(ResolverSettings settings)
    : settings_(std::move(settings)),
      tasks_(settings_.search_directories, settings_.recorded),
      kernel_(settings_.recorded != nullptr ? settings_.recorded->kernel()
                                            : special_module(result::ModuleKind::kernel)),
      unknown_(special_module(result::ModuleKind::unknown)) {
    if (settings_.attaches) tasks_.adopt_strangers();
    if (regions_.is_active()) tasks_.on_mapping([this](CodeModule& module) { regions_.study(module); });
    const auto first = std::ranges::find_if(settings_.events, &PlannedEvent::is_sampled);
    for (const PlannedEvent& planned : settings_.events) {
        is_of_first_event_.push_back(first != settings_.events.end() &&
                                     planned.event.name == first->event.name);
        auto& rate = clock_rates_.emplace_back();
        if (!planned.measures_cpu_time || planned.event.unit == EventUnit::nanoseconds) continue;
        const int cpu = planned.event.cpus.empty() ? 0 : planned.event.cpus.front();
        rate.emplace(pmu::nominal_hertz(cpu), kSecond / std::max<uint64_t>(planned.frequency, 1));
    }
    if (std::ranges::count(settings_.events, result::ThreadState::blocked, &PlannedEvent::state) != 0)
        follow_waits();
}

Resolver::~Resolver() = default;

void Resolver::follow_waits() {
    const waits::ResolverParts parts{
        output_,
        tasks_,
        stacks_,
        timeline_,
        variables_,
        [this](TrackedThread& thread) { return thread.row ? *thread.row : write_thread(thread); },
        [this](TrackedProcess& process, RuntimeAddress address) { return locate(process, address); },
        [this](uint32_t tid) { return annotations_.labels_of(tid); },
        [this](AddressSpace& code, const std::vector<RuntimeAddress>& frames) {
            return !regions_.is_active() || regions_.holds_any(code, frames);
        }};
    waits_ = std::make_unique<waits::Ledger>(parts, settings_.events, settings_.stacks, settings_.start);
}

void Resolver::resolve(RecordBatch& batch, unsigned threads) {
    if (regions_.is_active() && !settings_.program.empty())
        regions_.study_program(std::exchange(settings_.program, {}));
    for (const uint32_t pid : std::exchange(settings_.running_processes, {})) tasks_.adopt(pid);
    batch.sort_by_time();
    if (output_.samples.empty()) output_.samples.reserve(kRowsReserved);
    head_start_.unwind(batch, tasks_, stacks_, settings_.stacks == result::StackMode::full ? threads : 1);
    if (waits_) waits_->begin_batch(batch.waits);
    auto task = batch.tasks.begin();
    for (const SampleRecord& sample : batch.samples) {
        for (; task != batch.tasks.end() && task->time <= sample.time; ++task) apply(*task);
        add_sample(sample, head_start_.find(&sample - batch.samples.data()));
    }
    for (; task != batch.tasks.end(); ++task) apply(*task);
    if (waits_) waits_->end_batch(batch.horizon, batch.part_end.has_value());
    output_.losses += batch.losses;
    append(output_.notes, batch.notes);
    output_.traits.add(batch.traits);
    output_.horizon = batch.horizon;
    output_.part_end = batch.part_end;
    if (batch.part_end) end_part();
}

void Resolver::end_part() {
    if (regions_.is_active() && output_.part_end && output_.part_end->is_last)
        regions_.conclude(output_.notes);
    annotations_.end_part(output_.horizon);
    timeline_.end_part(output_.horizon);
    stacks_.start_afresh();
    recent_stacks_.forget();
    tasks_.forget_rows();
    next_process_ = next_thread_ = 0;
}

Increment Resolver::take_increment() {
    Increment taken = std::exchange(output_, {});
    output_.horizon = taken.horizon;
    return taken;
}

void Resolver::forget_locations(finalize::Namer::SourceId source) {
    stacks_.forget_locations(source);
    recent_stacks_.forget();
}

void Resolver::apply(const TaskRecord& record) {
    recent_stacks_.forget();
    if (waits_) waits_->see(record);
    const auto* annotation = std::get_if<AnnotationRecord>(&record.change);
    if (annotation != nullptr) annotations_.apply(record, *annotation);
    // A backend may make up an exec for a process that it sees for the first time, in the middle of a task.
    if (const auto* exec = std::get_if<ExecRecord>(&record.change); exec && tasks_.has_process(record.pid))
        annotations_.apply(record, *exec);
    const bool exits = std::holds_alternative<ExitRecord>(record.change);
    if (exits) annotations_.end_thread(record.tid, record.time);

    tasks_.apply(record);
    timeline_.apply(record);
    if (exits && !tasks_.has_process(record.pid)) annotations_.end_process(record.pid, record.time);
    if (std::holds_alternative<NameRecord>(record.change) ||
        (annotation != nullptr && annotation->kind == AnnotationRecord::Kind::thread_name)) {
        if (TrackedThread* thread = tasks_.known_thread(record.pid, record.tid); thread && thread->row)
            write_thread(*thread);
    }
}

result::ThreadId Resolver::row_of_announcer(uint32_t pid, uint32_t tid) {
    TrackedThread* thread = tasks_.known_thread(pid, tid);
    if (thread == nullptr) return result::kEveryThread;
    return thread->row ? *thread->row : write_thread(*thread);
}

// Only sampled tasks get rows, so a storm of short ones costs the result nothing.
result::ThreadId Resolver::write_thread(TrackedThread& thread) {
    TrackedProcess& process = *thread.process;
    if (!process.row || thread.tid == process.pid) {
        if (!process.row) {
            process.cgroup = settings_.recorded != nullptr ? settings_.recorded->cgroup_of(process.pid)
                                                           : live::cgroup(thread.tid);
        }
        if (!process.row) process.row = next_process_++;
        output_.processes.push_back({*process.row, {process.pid, process.name, process.cgroup}});
    }
    if (!thread.row) thread.row = next_thread_++;
    const std::string* given_name = annotations_.name_of(thread.tid);
    output_.threads.push_back(
        {*thread.row, {*process.row, thread.tid, given_name != nullptr ? *given_name : thread.name}});
    return *thread.row;
}

result::LocationId Resolver::locate(TrackedProcess& process, RuntimeAddress address) {
    const Mapping* mapping = process.code.find(address);
    if (mapping == nullptr) return stacks_.location(unknown_, address);
    if (mapping->module->source().kind == result::ModuleKind::jit) {
        if (const auto code = annotations_.code_at(process.pid, address))
            return stacks_.location(mapping->module, address, code);
    }
    return stacks_.location(mapping->module, mapping->offset_of(address));
}

// For a sample without registers.
StackRoot Resolver::follow_chain(const SampleRecord& record, TrackedProcess& process) {
    const SampleStacks& stacks = *record.stacks;
    if (stacks.chain_origin == ChainOrigin::left_out) return StackRoot::not_collected;
    if (stacks.user_chain.empty())
        return record.in_kernel ? StackRoot::kernel_only : StackRoot::stack_unreadable;
    if (record.in_kernel && process.in_exec && process.code.find(stacks.user_chain.front()) == nullptr)
        return StackRoot::kernel_only;
    process.in_exec = false;
    return unwind::follow_recorded_chain(
        stacks.user_chain, stacks.chain_origin == ChainOrigin::frame_pointers, process.code, user_frames_);
}

StackRoot Resolver::find_user_frames(const SampleRecord& record, TrackedThread& thread,
                                     const Unwound* unwound) {
    user_frames_.clear();
    if (record.stacks == nullptr) return StackRoot::not_collected;
    if (!record.stacks->has_user_state) return follow_chain(record, *thread.process);

    const unwind::UserState& user = record.stacks->user;
    TrackedProcess& process = *thread.process;
    if (record.in_kernel && has_lost_its_memory(user, thread)) return StackRoot::kernel_only;
    if (record.in_kernel && process.in_exec && process.code.find(user.instruction_pointer()) == nullptr) {
        return StackRoot::kernel_only;
    }
    process.in_exec = false;

    if (unwound != nullptr) user_frames_.assign(unwound->frames.begin(), unwound->frames.end());
    const unwind::Outcome outcome =
        unwound != nullptr ? unwound->outcome
        : settings_.stacks == result::StackMode::full
            ? unwind::unwind(user, process.code, user_frames_)
            : unwind::unwind_with_chain(user, record.stacks->user_chain, process.code, user_frames_);
    const RuntimeAddress copy_end = user.stack_start + user.stack.size();
    if (outcome.root == StackRoot::stack_unreadable && !user.stack.empty() && settings_.recorded == nullptr &&
        copy_end != thread.last_unreadable_page) {
        thread.last_unreadable_page = copy_end;
        live::make_stack_copyable(
            thread.tid, copy_end,
            std::min(outcome.wanted + 1, user.stack_start + settings_.stack_copy_bytes));
    }
    return outcome.root;
}

Nanoseconds Resolver::cpu_time_of(const SampleRecord& record, TrackedThread& thread) {
    auto& rate = clock_rates_[record.event];
    if (!rate) return settings_.events[record.event].measures_cpu_time ? record.period : 0;
    if (record.cpu_time != 0) return record.cpu_time;
    const Nanoseconds gap = record.cpu == thread.last_cpu ? record.time - thread.last_time : 0;
    thread.last_time = record.time;
    thread.last_cpu = record.cpu;
    return rate->cpu_time(record.period, gap);
}

void Resolver::leave_out(const SampleRecord& record, Nanoseconds cpu_time, bool is_undecided) {
    output_.left_out.time += cpu_time;
    if (!is_of_first_event_[record.event]) return;
    ++output_.left_out.samples;
    if (is_undecided) ++output_.left_out.undecided;
}

result::StackId Resolver::intern_user_callers(const SampleRecord& record, TrackedProcess& process,
                                              StackRoot root, const Unwound* unwound) {
    if (user_frames_.empty()) return static_cast<result::StackId>(root);
    // The leaf is the sampled address, which a precise sample has apart from its registers.
    const auto frames = std::span(user_frames_).subspan(record.in_kernel ? 0 : 1);
    const auto add = [&](result::StackId stack, RuntimeAddress call) {
        return stacks_.stack(stack, locate(process, call));
    };
    if (unwound == nullptr)
        return recent_stacks_.intern(record.tid, static_cast<result::StackId>(root), frames, add);
    return std::accumulate(frames.rbegin() + unwound->known.frames, frames.rend(), unwound->known.stack, add);
}

void Resolver::add_sample(const SampleRecord& record, const Unwound* unwound) {
    TrackedThread& thread = tasks_.thread(record.pid, record.tid);
    TrackedProcess& process = *thread.process;
    const Nanoseconds cpu_time = cpu_time_of(record, thread);
    annotations_.note_sample(record.pid);
    if (timeline_.is_paused()) return leave_out(record, cpu_time, false);

    const StackRoot root = find_user_frames(record, thread, unwound);
    if (regions_.is_active()) {
        if (user_frames_.empty() && !record.in_kernel) user_frames_.push_back(record.address);
        if (!regions_.holds_any(process.code, user_frames_))
            return leave_out(record, cpu_time, is_truncated(root));
    }

    result::StackId callers = intern_user_callers(record, process, root, unwound);
    if (record.in_kernel && record.stacks != nullptr) {
        const auto chain = record.stacks->kernel_chain;
        for (size_t frame = chain.size(); frame > 1; --frame) {
            callers = stacks_.stack(callers, stacks_.location(kernel_, chain[frame - 1] - 1));
        }
    }

    output_.samples.push_back({
        .microseconds = timeline_.microseconds(record.time),
        .period = record.period,
        .cpu_time = cpu_time,
        .thread = thread.row ? *thread.row : write_thread(thread),
        .cpu = record.cpu,
        .event = record.event,
        .callers = callers,
        .leaf =
            record.in_kernel ? stacks_.location(kernel_, record.address) : locate(process, record.address),
        .labels = annotations_.labels_of(record.tid),
    });
    if (record.details != nullptr) add_details(*record.details, process.code, output_.samples.back());
    if (waits_) waits_->see(record, output_.samples.back());
}

void Resolver::add_details(const SampleDetails& details, const AddressSpace& code, result::Sample& sample) {
    for (const auto& [key, value] : details.labels)
        sample.labels = timeline_.label(std::string(key), std::string(value), sample.labels);
    sample.latency = details.latency;
    sample.data_source = details.data_source;
    // A result gives away no kernel address.
    if (details.data_address == 0 || arch::is_kernel_address(details.data_address)) return;
    sample.data_address = details.data_address;
    if (const std::string* name = variables_.find(code, details.data_address))
        sample.labels = timeline_.label("variable", *name, sample.labels);
}

}  // namespace sepia::collector
