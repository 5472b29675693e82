#include "features/gpu/offload_ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "common/os/installed.h"

namespace sepia::collector::gpu {
namespace {

using result::Offload;
using result::OffloadEnd;
using result::OffloadKind;

static_assert(static_cast<int>(OffloadKind::build) == SEPIA_OPENCL_BUILD);

constexpr Nanoseconds kTimeOfSums = 500 * kMillisecond;
constexpr size_t kMostMappings = 100'000;

// Last, so that it is nearest to the program. ocl-icd cuts the variable at its first colon, also for the
// process's children, and what the user has put there must stay as it would have.
void name_the_layer(void*, Environment& environment) {
    environment.put_last("OPENCL_LAYERS", os::installed_library("libsepia-opencl.so"), ':');
}

void add_last_record(void* settings, RecordBatch& batch, bool is_last) {
    if (!is_last) return;
    const SepiaOpenclSettings counts{
        std::atomic_ref(static_cast<SepiaOpenclSettings*>(settings)->lost_calls).load()};
    batch.shim_records.push_back({.time = batch.horizon,
                                  .kind = kLastOpenclRecord,
                                  .payload = batch.copy(std::as_bytes(std::span(&counts, 1))),
                                  .shim = &kOpenclShim});
}

std::string name_in(std::span<const std::byte> payload) {
    return {reinterpret_cast<const char*>(payload.data()),
            std::min<size_t>(payload.size(), SEPIA_OPENCL_LONGEST_NAME)};
}

Nanoseconds time_between(Nanoseconds from, Nanoseconds to) {
    return std::min(std::max(from, to) - from, Offload::kLongest - 1);
}

}  // namespace

const Shim kOpenclShim{.name = "opencl",
                       .capacity = {.total_bytes = 512 << 20,
                                    .largest_payload = sizeof(SepiaOpenclCall) + SEPIA_OPENCL_LONGEST_NAME,
                                    .least_ring_bytes = 8 << 20,
                                    .settings_bytes = sizeof(SepiaOpenclSettings),
                                    .keeps_room_for_urgent = true,
                                    .has_doorbell = true},
                       .sends_stacks = true,
                       .prepare = name_the_layer,
                       .after_reading = add_last_record};

void OffloadLedger::see_task(const TaskRecord& record, Ending ending) {
    if (const auto* mapping = std::get_if<MappingRecord>(&record.change)) untraced_.see_file(mapping->path);
    // Not at an exec, of which the timer backend tells late. A new program's layer says hello.
    if (ending.program && std::holds_alternative<ExitRecord>(record.change))
        close_all(record.pid, record.time);
}

void OffloadLedger::forget_ids() {
    ++part_;
    single_rows_ = 0;
}

void OffloadLedger::see(const ShimRecord& record) {
    std::span<const std::byte> payload = record.payload;
    switch (record.kind) {
        case SEPIA_OPENCL_HELLO:
            untraced_.see_layer();
            return close_all(record.pid, record.time);
        case SEPIA_OPENCL_QUEUE:
            if (const auto queue = take_value<SepiaOpenclQueue>(payload))
                see_queue(*queue, name_in(payload), processes_[record.pid]);
            return;
        case SEPIA_OPENCL_CALL:
            if (auto sent = stack_of(record)) see_call(record, sent->payload, std::move(sent->stack));
            return;
        case SEPIA_OPENCL_BARE_CALL:
            untraced_.see_bare_call();
            return see_call(record, payload, {});
        case SEPIA_OPENCL_RETURN:
            if (const auto returned = take_value<SepiaOpenclReturn>(payload)) see_return(record, *returned);
            return;
        case SEPIA_OPENCL_DONE:
            if (const auto done = take_value<SepiaOpenclDone>(payload)) see_done(record, *done);
            return;
        case SEPIA_OPENCL_EXTENSION:
            return untraced_.see_extension(name_in(payload));
        case kLastOpenclRecord:
            while (!processes_.empty()) close_all(processes_.begin()->first, record.time);
            return untraced_.see_end(
                take_value<SepiaOpenclSettings>(payload).value_or(SepiaOpenclSettings()).lost_calls);
        default:
            return untraced_.see_notice(record);
    }
}

void OffloadLedger::settle(Nanoseconds horizon, bool ends_part) {
    if (ends_part || horizon >= sums_written_ + kTimeOfSums) {
        for (const auto& [likeness, sum] : std::exchange(sums_, {})) context().rows().append(sum);
        sums_written_ = horizon;
    }
    for (Note& note : untraced_.take_notes()) add_note(std::move(note));
}

// Two devices of one model get numbers.
void OffloadLedger::see_queue(const SepiaOpenclQueue& queue, std::string name, Process& process) {
    if (name.empty()) name = "[unknown device]";
    if (!process.devices.contains(queue.device)) {
        const auto twins = std::ranges::count_if(process.devices, [&name](const auto& device) {
            return device.second == name || device.second.starts_with(name + " #");
        });
        process.devices[queue.device] = twins == 0 ? name : fmt::format("{} #{}", name, twins + 1);
    }
    process.device_of_queue[queue.number] = process.devices[queue.device];
}

void OffloadLedger::see_call(const ShimRecord& record, std::span<const std::byte> payload, KeptStack stack) {
    const auto sent = take_value<SepiaOpenclCall>(payload);
    const TaskId task{record.pid, record.tid};
    if (!sent || sent->kind > SEPIA_OPENCL_BUILD || !context().is_in_scope(task, stack)) return;
    Process& process = processes_[record.pid];
    OpenCall call{{.start = record.time,
                   .amount = sent->amount,
                   .kind = static_cast<OffloadKind>(sent->kind),
                   .end = OffloadEnd::unreturned,
                   .blocks = sent->blocks != 0},
                  task,
                  std::move(stack),
                  name_in(payload),
                  sent->queue};
    if (const auto mapping = process.bytes_of_mapping.extract(sent->unmapped))
        call.row.amount = mapping.mapped();
    give_ids(call);
    if (open_calls_ >= limits_.open_calls && !process.calls.empty())
        close(process.calls.begin(), process, record.time);
    open_calls_ += process.calls.try_emplace(sent->id, std::move(call)).second ? 1 : 0;
}

void OffloadLedger::see_return(const ShimRecord& record, const SepiaOpenclReturn& returned) {
    Process& process = processes_[record.pid];
    const auto call = process.calls.find(returned.id);
    if (call == process.calls.end()) return;
    Offload& row = call->second.row;
    // The time that the layer took for the stack is not the call's.
    row.start = std::min(std::max(returned.began, row.start), record.time);
    row.host_time = time_between(row.start, record.time);
    row.end = returned.status != 0 ? OffloadEnd::refused
              : row.is_command()   ? OffloadEnd::unfinished
                                   : OffloadEnd::ended;
    if (returned.mapped != 0 && returned.status == 0 && process.bytes_of_mapping.size() < kMostMappings)
        process.bytes_of_mapping.emplace(returned.mapped, row.amount);
    if (row.end != OffloadEnd::unfinished) close(call, process, record.time);
}

void OffloadLedger::see_done(const ShimRecord& record, const SepiaOpenclDone& done) {
    Process& process = processes_[record.pid];
    const auto call = process.calls.find(done.id);
    if (call == process.calls.end()) return;
    Offload& row = call->second.row;
    row.seen_after = time_between(row.start, record.time);
    // Drivers have been known to give times that cannot be. A clock may be coarse, or run a little fast.
    const Nanoseconds most = std::min(2 * row.seen_after + 20 * kMillisecond, Offload::kLongest - 1);
    const bool is_timed = done.start != 0 && done.end >= done.start && done.end - done.start <= most;
    row.end = done.status < 0 ? OffloadEnd::failed : is_timed ? OffloadEnd::ended : OffloadEnd::untimed;
    if (row.end == OffloadEnd::ended) {
        row.knows_queued = done.queued != 0 && done.queued <= done.start && done.start - done.queued <= most;
        row.queued = row.knows_queued ? done.queued : done.start;
        row.delay = done.start - row.queued;
        row.device_time = done.end - done.start;
    }
    close(call, process, record.time);
}

void OffloadLedger::give_ids(OpenCall& call) {
    // Under --stacks none, its one frame is the layer's.
    const result::Sample place = call.stack.root == result::StackRoot::not_collected
                                     ? context().sample_at(call.task, "[no stack]")
                                     : context().sample_at(call.task, call.stack);
    call.row.thread = place.thread;
    call.row.callers = place.callers;
    call.row.leaf = place.leaf;
    call.row.labels = context().timeline().label(Offload::kNameKey, call.name, place.labels);
    call.part = part_;
}

void OffloadLedger::close(std::map<uint64_t, OpenCall>::iterator entry, Process& process, Nanoseconds time) {
    OpenCall& call = entry->second;
    if (call.part != part_) give_ids(call);
    if (call.row.end == OffloadEnd::unreturned) call.row.host_time = time_between(call.row.start, time);
    if (call.queue != 0) {
        const auto device = process.device_of_queue.try_emplace(call.queue, "[unknown device]").first;
        Timeline& timeline = context().timeline();
        call.row.queue = timeline.label("gpu-queue", std::to_string(call.queue),
                                        timeline.label("gpu-device", device->second));
    }
    write(call.row);
    process.calls.erase(entry);
    --open_calls_;
}

void OffloadLedger::close_all(uint32_t pid, Nanoseconds time) {
    const auto ended = processes_.extract(pid);
    while (ended && !ended.mapped().calls.empty()) close(ended.mapped().calls.begin(), ended.mapped(), time);
}

void OffloadLedger::write(const Offload& row) {
    if (single_rows_ < limits_.single_rows) {
        ++single_rows_;
        return context().rows().append(row);
    }
    const auto [entry, is_new] = sums_.try_emplace(
        {row.thread, row.callers, row.leaf, row.labels, row.queue, row.kind, row.end, row.blocks}, row);
    Offload& sum = entry->second;
    ++sum.merged;
    if (is_new) return;
    sum.amount += row.amount;
    sum.host_time = time_between(0, sum.host_time + row.host_time);
    sum.device_time = time_between(0, sum.device_time + row.device_time);
}

}  // namespace sepia::collector::gpu
