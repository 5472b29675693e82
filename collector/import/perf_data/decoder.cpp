#include "collector/import/perf_data/decoder.h"

#include <utility>

#include "arch/address_space.h"
#include "collector/import/perf_data/descriptions.h"
#include "collector/import/perf_data/events.h"
#include "collector/import/perf_data/sample_stacks.h"
#include "collector/perf_records/branches.h"
#include "collector/perf_records/sample_parts.h"
#include "collector/perf_records/side_records.h"
#include "common/result/unknown_cpu.h"

namespace sepia::collector::perf_data {
namespace {

constexpr size_t kMostWaitingBytes = 64 << 20;
constexpr uint16_t kDroppedByFilter = 1 << 15;

// perf asks for the source with every stack dump, and most events then say that they have none.
bool is_memory_access(uint64_t data_source, uint64_t data_address) {
    return data_source != 0 && ((data_source & PERF_MEM_OP_NA) == 0 || data_address != 0);
}

}  // namespace

bool Decoder::wants(uint32_t type) {
    constexpr uint32_t kWanted[] = {PERF_RECORD_SAMPLE,
                                    PERF_RECORD_LOST,
                                    PERF_RECORD_THROTTLE,
                                    PERF_RECORD_LOST_SAMPLES,
                                    perf_abi::kRecordKernelSymbol,
                                    perf_abi::kRecordCgroup,
                                    perf_abi::kRecordDeferredChain};
    return std::ranges::find(kWanted, type) != std::end(kWanted) || perf_records::is_task_record(type);
}

void Decoder::decode(HeldRecord held, RecordBatch& batch) {
    if (held.type == PERF_RECORD_SAMPLE) return decode_sample(std::move(held), batch);
    const Record record = held.view();
    if (perf_records::is_task_record(record.type)) {
        decode_task(record, held.stamp.time, batch);
    } else if (record.type == perf_abi::kRecordDeferredChain) {
        const auto [cookie, chain] = perf_records::parse_deferred_chain(record);
        if (const auto thread = thread_of_cookie_.find(cookie); thread != thread_of_cookie_.end())
            end_wait(thread->second, chain, batch);
    } else if (record.type == perf_abi::kRecordKernelSymbol) {
        decode_kernel_symbol(record);
    } else if (record.type == perf_abi::kRecordCgroup) {
        const auto [id, path] = perf_records::parse_cgroup(record);
        recording_.cgroups[id] = path;
    } else {
        decode_loss(record, held.stamp.time, batch);
    }
}

void Decoder::finish(RecordBatch& batch) {
    while (!waiting_.empty()) end_wait(waiting_.begin()->first, {}, batch);
    batch.losses.samples += std::max(lost_in_rings_, lost_by_counters_);
}

void Decoder::decode_loss(const Record& record, Nanoseconds time, RecordBatch& batch) {
    if (record.type == PERF_RECORD_THROTTLE) ++batch.losses.throttles;
    if (record.type == PERF_RECORD_LOST) lost_in_rings_ += perf_records::lost_count(record);
    if (record.type != PERF_RECORD_LOST_SAMPLES || record.has(kDroppedByFilter)) return;
    // Those with a time were lost by the hardware. Those without are perf's sums of what the rings lost.
    (time != 0 ? batch.losses.samples : lost_by_counters_) += perf_records::lost_count(record);
}

bool Decoder::parse(const HeldRecord& record, Fields& fields) const {
    const Counter& counter = record.stamp.counter;
    const RecordedEvent& event = recording_.events[counter.event];
    fields.head.cpu = counter.cpu.value_or(result::kUnknownCpu);
    fields.head.period = usual_period(event.attributes);
    return event.layout.parse_head(record.body, fields.head) &&
           event.layout.parse_tail(record.body, fields.tail);
}

void Decoder::decode_sample(HeldRecord record, RecordBatch& batch) {
    Fields fields;
    if (!parse(record, fields)) {
        ++notable_.unreadable;
        return;
    }
    const uint32_t tid = fields.head.tid;
    const auto cookie = perf_records::deferral_cookie(fields.tail.chain);
    if (const auto waiting = waiting_.find(tid);
        waiting != waiting_.end() && waiting->second.cookie != cookie)
        end_wait(tid, {}, batch);
    if (!cookie) return add_sample(record, fields, {}, batch);

    thread_of_cookie_[*cookie] = tid;
    Waiting& waiting = waiting_[tid];
    waiting.cookie = *cookie;
    waiting_bytes_ += record.memory();
    waiting.samples.push_back(std::move(record));
    while (waiting_bytes_ > kMostWaitingBytes) end_wait(waiting_.begin()->first, {}, batch);
}

void Decoder::end_wait(uint32_t tid, std::string_view chain, RecordBatch& batch) {
    const auto waiting = waiting_.extract(tid);
    if (waiting.empty()) return;
    thread_of_cookie_.erase(waiting.mapped().cookie);
    for (const HeldRecord& record : waiting.mapped().samples) {
        waiting_bytes_ -= record.memory();
        if (Fields fields; parse(record, fields)) add_sample(record, fields, chain, batch);
    }
}

void Decoder::add_sample(const HeldRecord& record, const Fields& fields, std::string_view deferred_chain,
                         RecordBatch& batch) {
    const auto& [head, tail] = fields;
    const uint32_t event = record.stamp.counter.event;
    const perf_event_attr& attributes = recording_.events[event].attributes;
    SampleRecord sample{.time = record.stamp.time,
                        .period = head.period,
                        .address = head.address,
                        .pid = head.pid,
                        .tid = head.tid,
                        .cpu = head.cpu,
                        .event = static_cast<uint16_t>(event)};
    const unsigned mode = record.view().cpu_mode();
    sample.in_kernel = mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? arch::is_kernel_address(head.address)
                                                                : mode != PERF_RECORD_MISC_USER;
    if (has_stacks(attributes))
        sample.stacks = decode_stacks(tail, attributes, recording_.is_native(), deferred_chain, batch);
    if (is_memory_access(tail.data_source, head.data_address))
        sample.details = perf_records::copy_memory_access(head, tail, batch);
    if (!tail.branches.empty())
        perf_records::copy_branches(tail.branches, attributes.branch_sample_type, batch, sample);
    if (!tail.raw.empty()) tracepoint_labels_.add(recording_, tail.raw, sample, batch);
    if (mode > PERF_RECORD_MISC_USER) {
        ++notable_.of_other_systems;
        perf_records::mark_other_system(mode, sample);
    }
    if (tail.cgroup != 0) recording_.cgroup_of_process.try_emplace(head.pid, tail.cgroup);
    if (head.pid == 0 && is_clock(attributes)) ++notable_.idle;

    if (tail.readings.entries.empty()) return batch.samples.push_back(sample);
    add_readings(sample, tail.readings, attributes.inherit, batch);
}

// A sample for each counter of the group that has moved, which stands for how far.
void Decoder::add_readings(SampleRecord sample, const perf_records::Readings& readings, bool is_by_thread,
                           RecordBatch& batch) {
    for (size_t index = 0; index < readings.size(); ++index) {
        const auto [id, value] = readings[index];
        const auto counter = recording_.counters.find(id);
        if (counter == recording_.counters.end()) continue;
        const uint64_t last = std::exchange(last_readings_[{id, is_by_thread ? sample.tid : 0}], value);
        sample.period = value >= last ? value - last : value;  // A new thread may have an old one's id.
        sample.event = static_cast<uint16_t>(counter->second.event);
        if (sample.period != 0) batch.samples.push_back(sample);
        sample.details = nullptr;  // They are of the leader's event.
    }
}

void Decoder::decode_task(const Record& record, Nanoseconds time, RecordBatch& batch) {
    if (perf_records::is_made_up_fork(record)) return;
    auto task = perf_records::parse_task_record(record, time);
    if (!task) {
        ++batch.losses.task_records;
        return;
    }
    if (const auto* mapping = std::get_if<MappingRecord>(&task->change)) {
        if (record.cpu_mode() == PERF_RECORD_MISC_KERNEL) {
            return add_kernel_mapping(mapping->start, mapping->length, raw(mapping->offset), mapping->path,
                                      mapping->build_id, recording_);
        }
        if (record.cpu_mode() > PERF_RECORD_MISC_USER || record.has(PERF_RECORD_MISC_MMAP_DATA)) return;
    }
    if (std::holds_alternative<ExecRecord>(task->change) || std::holds_alternative<ExitRecord>(task->change))
        end_wait(task->tid, {}, batch);
    batch.tasks.push_back(std::move(*task));
}

void Decoder::decode_kernel_symbol(const Record& record) {
    const auto symbol = perf_records::parse_kernel_symbol(record);
    if (!symbol || symbol->was_removed) return;
    const auto [code, is_new] = recording_.kernel_code.try_emplace(
        symbol->start, KernelCode{symbol->start + symbol->length, symbol->is_bpf ? "bpf" : "generated",
                                  std::string(symbol->name)});
    // Names are given later, by the address alone.
    if (!is_new && code->second.function != symbol->name) code->second.function.clear();
}

}  // namespace sepia::collector::perf_data
