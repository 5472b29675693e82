#include "collector/pipeline/resolver.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "arch/address_space.h"

namespace sepia::collector {
namespace {

// Untouched pages cost nothing, and growing by doubling would touch twice the memory.
constexpr size_t kRowsReserved = 1 << 16;

// A new thread or program may bring a stack that the kernel cannot copy without help.
constexpr Nanoseconds kUrgentAfterChange = kSecond;

}  // namespace

Resolver::Resolver(StageSettings settings, std::span<const OpenLedger> ledgers)
    : stages_(std::move(settings)), context_(stages_, ledgers) {
    if (stages_.settings.attaches) stages_.tasks.adopt_strangers();
    if (stages_.regions.is_active())
        stages_.tasks.on_mapping([&regions = stages_.regions](CodeModule& module) { regions.study(module); });
    const std::vector<PlannedEvent>& events = stages_.settings.events;
    const auto first = std::ranges::find_if(events, &PlannedEvent::is_sampled);
    for (const PlannedEvent& planned : events)
        is_of_first_event_.push_back(first != events.end() && planned.event.name == first->event.name);
}

// Not in the constructor, which runs on the draining thread: this reads files.
void Resolver::meet_target() {
    StageSettings& settings = stages_.settings;
    if (stages_.regions.is_active() && !settings.program.empty())
        stages_.regions.study_program(std::exchange(settings.program, {}));
    for (const uint32_t pid : std::exchange(settings.running_processes, {})) {
        stages_.tasks.adopt(pid);
        if (const TrackedThread* first = stages_.tasks.known_thread(pid, pid)) stages_.python.meet(*first);
    }
}

void Resolver::resolve(RecordBatch& batch, unsigned threads) {
    meet_target();
    batch.sort_by_time();
    if (stages_.output.samples.empty()) stages_.output.samples.reserve(kRowsReserved);
    parallel_unwinder_.unwind(batch, stages_.tasks, stages_.stacks,
                              stages_.settings.stacks == result::StackMode::full ? threads : 1);
    stages_.python.begin_batch(batch);
    for (const auto& ledger : context_.ledgers()) ledger->begin_batch(batch);
    auto task = batch.tasks.begin();
    for (const SampleRecord& sample : batch.samples) {
        for (; task != batch.tasks.end() && task->time <= sample.time; ++task) pass(*task);
        pass(sample, parallel_unwinder_.find(&sample - batch.samples.data()));
    }
    for (; task != batch.tasks.end(); ++task) pass(*task);
    end_batch(batch);
}

void Resolver::pass(const TaskRecord& record) {
    for (const auto& ledger : context_.ledgers()) ledger->catch_up(record.time);
    const Ending ending = stages_.tasks.ending_of(record);
    for (const auto& ledger : context_.ledgers()) ledger->see_task(record, ending);
    stages_.tasks.apply(record);
    stages_.threads.apply(record);
    stages_.timeline.apply(record);
    stages_.stacks.forget_addresses();
    // Generated code has no file, and is read from the process.
    const bool is_generated = std::holds_alternative<MappingRecord>(record.change) &&
                              stages_.tasks.thread(record.pid, record.tid).process->jit != nullptr;
    if (is_generated && stages_.managed.has_runtime(*stages_.tasks.thread(record.pid, record.tid).process))
        watches_until_ = record.time + kUrgentAfterChange;
    urgent_until_ = is_generated ? UINT64_MAX : std::max(urgent_until_, record.time + kUrgentAfterChange);
}

void Resolver::pass(const SampleRecord& record, const Unwound* unwound) {
    TrackedThread& thread = stages_.tasks.thread_of(record);
    if (thread.process->advance_jit_names(record.time)) stages_.stacks.forget_addresses();
    const Nanoseconds cpu_time = stages_.cpu_times.of(record, thread);
    if (stages_.timeline.is_paused()) return leave_out(record, cpu_time, false);

    const bool is_managed = stages_.managed.begin(*thread.process, record.time);
    CallStack stack = stages_.unwinder.unwind(record, thread, is_managed ? nullptr : unwound);
    if (record.stacks != nullptr && !record.stacks->user.python.empty()) {
        stack.scripts = stages_.python.merge(thread, record.stacks->user.python, stack,
                                             stages_.unwinder.stack_pointers());
    } else {
        stages_.python.pass_over(thread, stack);
    }
    if (is_managed) {
        stack.scripts = stages_.managed.end(*thread.process, stack.user_or_leaf(), stack.scripts);
        watches_until_ = record.time + kUrgentAfterChange;
    }
    if (thread.process->jit != nullptr || stack.root == result::StackRoot::stack_unreadable)
        urgent_until_ = std::max(urgent_until_, record.time + kUrgentAfterChange);
    if (stages_.regions.is_active() &&
        !stages_.regions.holds_any(thread.process->code, stack.user_or_leaf(), stack.scripts))
        return leave_out(record, cpu_time, is_truncated(stack.root));

    const auto [callers, leaf] = stages_.stacks.intern(thread, stack);
    result::Sample row{.microseconds = stages_.timeline.microseconds(record.time),
                       .period = record.period,
                       .cpu_time = cpu_time,
                       .thread = stages_.threads.row_of(thread),
                       .cpu = record.cpu,
                       .event = record.event,
                       .callers = callers,
                       .leaf = leaf,
                       .labels = context_.labels_of(record.tid)};
    if (record.details != nullptr) add_details(*record.details, thread.process->code, row);
    stages_.output.samples.push_back(row);
    for (const auto& ledger : context_.ledgers()) ledger->see_sample(record, row);
}

void Resolver::leave_out(const SampleRecord& record, Nanoseconds cpu_time, bool is_undecided) {
    LeftOut& left_out = stages_.output.left_out;
    left_out.time += cpu_time;
    if (!is_of_first_event_[record.event]) return;
    ++left_out.samples;
    if (is_undecided) ++left_out.undecided;
}

void Resolver::add_details(const SampleDetails& details, const AddressSpace& code, result::Sample& sample) {
    for (const auto& [key, value] : details.labels)
        sample.labels = stages_.timeline.label(std::string(key), std::string(value), sample.labels);
    sample.latency = details.latency;
    sample.data_source = details.data_source;
    // A result gives away no kernel address.
    if (details.data_address == 0 || arch::is_kernel_address(details.data_address)) return;
    sample.data_address = details.data_address;
    if (const std::string* name = stages_.variables.find(code, details.data_address))
        sample.labels = stages_.timeline.label("variable", *name, sample.labels);
}

void Resolver::end_batch(const RecordBatch& batch) {
    for (const auto& ledger : context_.ledgers())
        ledger->end_batch(batch.horizon, batch.part_end.has_value());
    Increment& output = stages_.output;
    std::ranges::copy(stages_.tasks.let_go_of_unused_code(batch.horizon),
                      std::back_inserter(output.spent_sources));
    output.losses += batch.losses;
    append(output.notes, batch.notes);
    append(output.notes, stages_.tasks.take_notes());
    append(output.notes, stages_.managed.take_notes());
    output.traits.add(batch.traits);
    output.horizon = batch.horizon;
    output.part_end = batch.part_end;
    if (!batch.part_end) return;

    if (stages_.regions.is_active() && batch.part_end->is_last) stages_.regions.conclude(output.notes);
    stages_.python.conclude(output.notes);
    stages_.timeline.end_part(batch.horizon);
    stages_.stacks.start_afresh();
    stages_.threads.start_afresh();
    for (const auto& ledger : context_.ledgers()) ledger->forget_ids();
}

size_t Resolver::pending_rows() const {
    const Increment& output = stages_.output;
    return output.samples.size() + output.stacks.size() + output.spans.size() + output.rows.size();
}

Increment Resolver::take_increment() {
    for (const auto& ledger : context_.ledgers()) ledger->before_commit();
    Increment taken = std::exchange(stages_.output, {});
    stages_.output.horizon = taken.horizon;
    return taken;
}

}  // namespace sepia::collector
