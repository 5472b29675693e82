#include "collector/backends/bpf/decoder.h"

#include "arch/system_calls.h"
#include "common/symbols/other_systems.h"

namespace sepia::collector::bpf {
namespace {

// A ring of small changes can stand for gigabytes of stack. Beyond this much in a batch, copies are cut.
constexpr size_t kMostStackBytes = 160 << 20;
constexpr size_t kCutStackBytes = 1024;

bool has_stack(const Contents& contents) {
    return contents.has_user_state && (contents.record->flags & SEPIA_BPF_OVERFLOWED) == 0;
}

void add_switch(const Contents& contents, const NamedFiles::File& file, RecordBatch& batch) {
    using Kind = SwitchRecord::Kind;
    const sepia_bpf_record& record = *contents.record;
    std::vector<SwitchRecord>& switches = batch.waits.switches;
    if (record.tid != 0) {
        const Kind kind = (record.flags & SEPIA_BPF_BLOCKS) != 0 ? Kind::blocks : Kind::preempted;
        switches.push_back({record.time, record.pid, record.tid, kind, record.cpu});
        if ((record.flags & SEPIA_BPF_IN_KERNEL) != 0) {
            *(switches.back().place = batch.new_blocked_at()) = {.call = arch::kUnknownCall};
        } else if (has_stack(contents)) {
            *(switches.back().place = batch.new_blocked_at()) = {
                contents.user, contents.call, file.kind, file.target, (record.flags & SEPIA_BPF_STOPS) != 0,
                contents.words};
        }
    }
    if (record.other_tid != 0)
        switches.push_back({record.time, record.other_pid, record.other_tid, Kind::runs, record.cpu});
}

void add_wakeup(const Contents& contents, RecordBatch& batch) {
    const sepia_bpf_record& record = *contents.record;
    std::vector<SwitchRecord>& switches = batch.waits.switches;
    const uint32_t waker = (record.flags & SEPIA_BPF_IN_INTERRUPT) != 0 ? SwitchRecord::kInterrupt
                           : record.other_tid == 0                      ? SwitchRecord::kStranger
                                                                        : record.other_tid;
    switches.push_back({record.time, record.pid, record.tid, SwitchRecord::Kind::woken, record.cpu, 1,
                        record.other_pid, waker});
    if (has_stack(contents)) (switches.back().place = batch.new_blocked_at())->user = contents.user;
    if ((record.flags & SEPIA_BPF_KILLS) != 0)
        switches.push_back({record.time, record.pid, record.tid, SwitchRecord::Kind::killed});
}

void add_call(const Contents& contents, const NamedFiles::File& file, WaitRecords& records) {
    const sepia_bpf_record& record = *contents.record;
    if (record.kind == SEPIA_BPF_TURN)
        records.switches.push_back({record.time, record.pid, record.tid, SwitchRecord::Kind::turns_loop});
    if (const sepia_bpf_call* call = contents.transfer; call != nullptr && file.target != kNoTarget)
        records.transfers.push_back(
            {record.time, call->length, record.tid, file.target, call->bytes, call->is_write != 0});
}

}  // namespace

void Decoder::add_sample(const Contents& contents, RecordBatch& batch) const {
    const sepia_bpf_record& record = *contents.record;
    const auto event = contents.event != nullptr ? events_.find(contents.event->id) : events_.end();
    if (event == events_.end() || (record.flags & SEPIA_BPF_OVERFLOWED) != 0) {
        ++batch.losses.samples;
        return;
    }
    SampleStacks* stacks = batch.new_stacks();
    stacks->kernel_chain = batch.copy(contents.kernel_chain);
    stacks->user_chain = batch.copy(contents.user_chain);
    stacks->has_user_state = contents.has_user_state;
    stacks->user = contents.user;
    const bool is_guests = (record.flags & SEPIA_BPF_IN_GUEST) != 0;
    batch.samples.push_back({.time = record.time,
                             .period = contents.event->period,
                             .address = is_guests ? symbols::kGuestCode : contents.event->address,
                             .stacks = stacks,
                             .pid = record.pid,
                             .tid = record.tid,
                             .cpu = record.cpu,
                             .event = event->second,
                             .in_kernel = (record.flags & SEPIA_BPF_IN_KERNEL) != 0});
}

void Decoder::drain(std::span<LaneReader> lanes, const perf::TargetProcesses* only, RecordBatch& batch) {
    size_t stack_bytes = 0;
    uint64_t lost_samples = 0;
    uint64_t lost_switches = 0;
    uint64_t lost_calls = 0;
    for (LaneReader& lane : lanes) {
        while (const sepia_bpf_record* record = lane.next(batch.horizon)) {
            const bool is_strangers =
                record->kind == SEPIA_BPF_SAMPLE && only != nullptr && !only->has(record->pid);
            const size_t limit = stack_bytes > kMostStackBytes ? kCutStackBytes : batch.stack_limit;
            Contents contents;
            lane.read(contents, is_strangers ? 0 : limit, batch);
            stack_bytes += contents.user.stack.size();
            const NamedFiles::File file = files_.see(&lane - lanes.data(), contents, batch.waits);
            if (record->kind == SEPIA_BPF_SWITCH) add_switch(contents, file, batch);
            if (record->kind == SEPIA_BPF_WAKEUP) add_wakeup(contents, batch);
            if (record->kind >= SEPIA_BPF_TRANSFER) add_call(contents, file, batch.waits);
            if (record->kind == SEPIA_BPF_SAMPLE && !is_strangers) add_sample(contents, batch);
        }
        lane.release();
        lost_samples += lane.lost_samples();
        lost_switches += lane.lost_switches();
        lost_calls += lane.lost_calls();
    }
    batch.losses.samples += lost_samples - std::exchange(lost_samples_, lost_samples);
    batch.waits.lost += lost_switches - std::exchange(lost_switches_, lost_switches);
    batch.waits.lost_transfers += lost_calls - std::exchange(lost_calls_, lost_calls);
}

}  // namespace sepia::collector::bpf
