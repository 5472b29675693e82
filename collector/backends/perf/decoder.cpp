#include "collector/backends/perf/decoder.h"

#include "arch/address_space.h"
#include "collector/perf_records/branches.h"
#include "collector/perf_records/sample_parts.h"
#include "collector/perf_records/side_records.h"

namespace sepia::collector::perf {
namespace {

using perf_records::Layout;
using perf_records::Record;
using perf_records::SampleHead;
using perf_records::SampleTail;

SampleRecord plain_sample(const SampleHead& head, uint16_t event, unsigned mode) {
    return {.time = head.time,
            .period = head.period,
            .address = head.address,
            .pid = head.pid,
            .tid = head.tid,
            .cpu = head.cpu,
            .event = event,
            .in_kernel = mode != PERF_RECORD_MISC_USER};
}

// Most CPUs filter by where a branch ends, so a return to user mode comes with the kernel's address, which
// Linux may pass on. Others put all ones in its place.
void add_branches(std::string_view entries, uint64_t kinds, RecordBatch& batch, SampleRecord& sample) {
    const auto shown = [kinds](RuntimeAddress address) -> RuntimeAddress {
        const uint64_t mode =
            arch::is_kernel_address(address) ? PERF_SAMPLE_BRANCH_KERNEL : PERF_SAMPLE_BRANCH_USER;
        return (kinds & mode) != 0 && address != UINT64_MAX ? address : 0;
    };
    for (BranchRecord& branch : perf_records::copy_branches(entries, kinds, batch, sample)) {
        branch.from = shown(branch.from);
        branch.to = shown(branch.to);
        if (branch.from == 0) branch.cycles = 0;
    }
}

[[gnu::always_inline]] inline void add_parts(const Layout& layout, const SampleHead& head,
                                             const SampleTail& tail, RecordBatch& batch,
                                             SampleRecord& sample) {
    if (layout.has(PERF_SAMPLE_ADDR)) sample.details = perf_records::copy_memory_access(head, tail, batch);
    if (!tail.branches.empty()) add_branches(tail.branches, layout.branch_kinds(), batch, sample);
    if (!layout.has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER)) return;
    SampleStacks& stacks = *(sample.stacks = batch.new_stacks());
    if (!tail.chain.empty()) perf_records::copy_chain(tail.chain, batch, stacks);
    perf_records::copy_user_state(tail, layout.user_register_mask(), batch, stacks);
    if (layout.has(PERF_SAMPLE_STACK_USER)) return;
    stacks.user.stack_was_cut = true;
    arch::hide_system_call(stacks.user.registers);  // Or one without a stack would be taken for an exec.
}

[[gnu::noinline]] bool decode_side_record(Record whole, RecordBatch& batch, uint64_t& lost) {
    const auto record = kCommonLayout.without_trailer(whole);
    if (!record) {
        ++lost;
        return true;
    }
    const Nanoseconds time = kCommonLayout.time_of(whole);
    if (time > batch.horizon) return false;
    if (perf_records::is_task_record(record->type)) {
        auto task = perf_records::parse_task_record(*record, time);
        if (task) batch.tasks.push_back(std::move(*task));
        lost += task ? 0 : 1;
    } else if (record->type == PERF_RECORD_LOST) {
        lost += perf_records::lost_count(*record);
    } else if (record->type == PERF_RECORD_LOST_SAMPLES) {  // By the hardware, not the ring.
        batch.losses.samples += perf_records::lost_count(*record);
    } else if (record->type == PERF_RECORD_THROTTLE) {
        ++batch.losses.throttles;
    }
    return true;
}

}  // namespace

void Decoder::add_event(uint64_t id, uint16_t event, const perf_event_attr& attributes) {
    formats_.insert_or_assign(id, Format{Layout(attributes), attributes.sample_period, event});
}

inline const Decoder::Format* Decoder::format_of(const Record& sample) const {
    const auto found = formats_.find(kCommonLayout.id_of(sample));
    return found == formats_.end() ? nullptr : &found->second;
}

bool Decoder::decode(std::span<const std::byte> bytes, RecordBatch& batch, uint64_t& lost) const {
    const auto drop = [&lost] {
        ++lost;
        return true;
    };
    const Record record = perf_records::record_in(bytes);
    if (!record.is_sample()) return decode_side_record(record, batch, lost);
    const Format* format = format_of(record);
    if (format == nullptr) return drop();
    const Layout& layout = format->layout;

    SampleHead head{.period = format->period};
    if (!layout.parse_head(record.body, head)) return drop();
    if (head.time > batch.horizon) return false;
    SampleRecord sample = plain_sample(head, format->event, record.cpu_mode());
    if (layout.has_tail() || layout.has(PERF_SAMPLE_ADDR)) {
        SampleTail tail;
        if (!layout.parse_tail(record.body, tail)) return drop();
        add_parts(layout, head, tail, batch, sample);
    }
    if (record.cpu_mode() > PERF_RECORD_MISC_USER) perf_records::mark_other_system(record.cpu_mode(), sample);
    batch.samples.push_back(sample);
    return true;
}

bool Decoder::parse_sample(std::span<const std::byte> bytes, ParsedSample& sample) const {
    const Record record = perf_records::record_in(bytes);
    const Format* format = record.is_sample() ? format_of(record) : nullptr;
    if (format == nullptr) return false;
    sample.layout = &format->layout;
    sample.event = format->event;
    sample.cpu_mode = record.cpu_mode();
    sample.head.period = format->period;
    return format->layout.parse_head(record.body, sample.head) &&
           format->layout.parse_tail(record.body, sample.tail);
}

void Decoder::add_sample(const ParsedSample& sample, RecordBatch& batch) {
    SampleRecord record = plain_sample(sample.head, sample.event, sample.cpu_mode);
    add_parts(*sample.layout, sample.head, sample.tail, batch, record);
    if (sample.cpu_mode > PERF_RECORD_MISC_USER) perf_records::mark_other_system(sample.cpu_mode, record);
    batch.samples.push_back(record);
}

}  // namespace sepia::collector::perf
