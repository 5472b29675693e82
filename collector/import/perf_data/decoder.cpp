#include "collector/import/perf_data/decoder.h"

#include <sys/sysmacros.h>

#include <array>

#include "arch/address_space.h"
#include "collector/import/perf_data/descriptions.h"
#include "collector/import/perf_data/events.h"
#include "collector/import/perf_data/sample_stacks.h"
#include "common/elf/elf_file.h"
#include "common/result/unknown_cpu.h"
#include "common/symbols/byte_reader.h"

namespace sepia::collector::perf_data {
namespace {

using symbols::ByteReader;

constexpr size_t kMostWaitingBytes = 64 << 20;
constexpr uint16_t kDroppedByFilter = 1 << 15;

unsigned mode_of(const HeldRecord& record) {
    return record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

// perf asks for the source with every stack dump, and most events then say that they have none.
bool is_memory_access(const SampleFields& fields) {
    return fields.data_source != 0 &&
           ((fields.data_source & PERF_MEM_OP_NA) == 0 || fields.data_address != 0);
}

}  // namespace

bool Decoder::wants(uint32_t type) {
    constexpr uint32_t kWanted[] = {PERF_RECORD_SAMPLE,  PERF_RECORD_MMAP,     PERF_RECORD_MMAP2,
                                    PERF_RECORD_COMM,    PERF_RECORD_FORK,     PERF_RECORD_EXIT,
                                    PERF_RECORD_LOST,    PERF_RECORD_THROTTLE, PERF_RECORD_LOST_SAMPLES,
                                    PERF_RECORD_KSYMBOL, PERF_RECORD_CGROUP,   kDeferredChain};
    return std::ranges::find(kWanted, type) != std::end(kWanted);
}

void Decoder::decode(HeldRecord record, RecordBatch& batch) {
    switch (record.type) {
        case PERF_RECORD_SAMPLE:
            return decode_sample(std::move(record), batch);
        case kDeferredChain:
            return decode_deferred_chain(record.body, batch);
        case PERF_RECORD_MMAP:
        case PERF_RECORD_MMAP2:
            return decode_mapping(record, batch);
        case PERF_RECORD_COMM:
        case PERF_RECORD_FORK:
        case PERF_RECORD_EXIT:
            return decode_task(record, batch);
        case PERF_RECORD_KSYMBOL:
            return decode_kernel_symbol(record.body);
        case PERF_RECORD_CGROUP: {
            ByteReader in(record.body);
            std::string& path = recording_.cgroups[in.read<uint64_t>()];
            path = text_in(in.rest());
            return;
        }
        default:
            return decode_loss(record, batch);
    }
}

void Decoder::finish(RecordBatch& batch) {
    while (!waiting_.empty()) end_wait(waiting_.begin()->first, {}, batch);
    batch.losses.samples += std::max(lost_in_rings_, lost_by_counters_);
}

void Decoder::decode_loss(const HeldRecord& record, RecordBatch& batch) {
    ByteReader in(record.body);
    const auto first_word = in.read<uint64_t>();
    if (record.type == PERF_RECORD_THROTTLE) ++batch.losses.throttles;
    if (record.type == PERF_RECORD_LOST) lost_in_rings_ += in.read<uint64_t>();
    if (record.type != PERF_RECORD_LOST_SAMPLES || (record.misc & kDroppedByFilter) != 0) return;
    // Those with a time were lost by the hardware. Those without are perf's sums of what the rings lost.
    (record.stamp.time != 0 ? batch.losses.samples : lost_by_counters_) += first_word;
}

void Decoder::decode_sample(HeldRecord record, RecordBatch& batch) {
    const auto fields = parse_sample(record.body, recording_.events[record.stamp.counter.event].attributes);
    if (!fields) {
        ++oddities_.unreadable;
        return;
    }
    const auto cookie = deferral_cookie(fields->chain);
    if (const auto waiting = waiting_.find(fields->tid);
        waiting != waiting_.end() && waiting->second.cookie != cookie)
        end_wait(fields->tid, {}, batch);
    if (!cookie) return add_sample(record, *fields, {}, batch);

    thread_of_cookie_[*cookie] = fields->tid;
    Waiting& waiting = waiting_[fields->tid];
    waiting.cookie = *cookie;
    waiting_bytes_ += record.memory();
    waiting.samples.push_back(std::move(record));
    while (waiting_bytes_ > kMostWaitingBytes) end_wait(waiting_.begin()->first, {}, batch);
}

void Decoder::decode_deferred_chain(std::string_view body, RecordBatch& batch) {
    ByteReader in(body);
    const auto [cookie, count] = in.read<std::array<uint64_t, 2>>();
    const std::string_view chain = in.bytes(std::min<uint64_t>(count, UINT32_MAX) * sizeof(uint64_t));
    if (const auto thread = thread_of_cookie_.find(cookie); thread != thread_of_cookie_.end())
        end_wait(thread->second, chain, batch);
}

void Decoder::end_wait(uint32_t tid, std::string_view chain, RecordBatch& batch) {
    const auto waiting = waiting_.extract(tid);
    if (waiting.empty()) return;
    thread_of_cookie_.erase(waiting.mapped().cookie);
    for (const HeldRecord& record : waiting.mapped().samples) {
        waiting_bytes_ -= record.memory();
        if (const auto fields =
                parse_sample(record.body, recording_.events[record.stamp.counter.event].attributes))
            add_sample(record, *fields, chain, batch);
    }
}

void Decoder::add_sample(const HeldRecord& record, const SampleFields& fields,
                         std::string_view deferred_chain, RecordBatch& batch) {
    const Counter& counter = record.stamp.counter;
    const perf_event_attr& attributes = recording_.events[counter.event].attributes;
    SampleRecord sample{.time = record.stamp.time,
                        .period = fields.period.value_or(usual_period(attributes)),
                        .address = fields.address,
                        .pid = fields.pid,
                        .tid = fields.tid,
                        .cpu = fields.cpu.value_or(counter.cpu.value_or(result::kUnknownCpu)),
                        .event = static_cast<uint16_t>(counter.event)};
    const unsigned mode = mode_of(record);
    sample.in_kernel = mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? arch::is_kernel_address(fields.address)
                                                                : mode != PERF_RECORD_MISC_USER;
    if (mode > PERF_RECORD_MISC_USER) {
        // The chain and the registers, if any, are those of the thread that runs the guest.
        ++oddities_.of_other_systems;
        sample.address = mode == PERF_RECORD_MISC_HYPERVISOR ? kHypervisorCode : kGuestCode;
    }
    if (has_stacks(attributes))
        sample.stacks = decode_stacks(fields, attributes, recording_.is_native(), deferred_chain, batch);
    if (is_memory_access(fields)) {
        sample.details = batch.new_details();
        sample.details->latency = static_cast<uint32_t>(fields.weight);  // Other latencies may be above it.
        sample.details->data_address = fields.data_address;
        sample.details->data_source = fields.data_source;
    }
    if (fields.cgroup != 0) recording_.cgroup_of_process.try_emplace(fields.pid, fields.cgroup);
    if (fields.pid == 0 && is_clock(attributes)) ++oddities_.idle;

    if (fields.readings.empty()) return batch.samples.push_back(sample);
    add_readings(sample, fields, attributes.inherit, batch);
}

// A sample for each counter of the group that has moved, which stands for how far.
void Decoder::add_readings(SampleRecord sample, const SampleFields& fields, bool is_by_thread,
                           RecordBatch& batch) {
    for (const auto& [id, value] : fields.readings) {
        const auto counter = recording_.counters.find(id);
        if (counter == recording_.counters.end()) continue;
        const uint64_t last = std::exchange(last_readings_[{id, is_by_thread ? fields.tid : 0}], value);
        sample.period = value >= last ? value - last : value;  // A new thread may have an old one's id.
        sample.event = static_cast<uint16_t>(counter->second.event);
        if (sample.period != 0) batch.samples.push_back(sample);
        sample.details = nullptr;  // They are of the leader's event.
    }
}

void Decoder::decode_mapping(const HeldRecord& record, RecordBatch& batch) {
    ByteReader in(record.body);
    const auto [pid, tid] = in.read<std::array<uint32_t, 2>>();
    const auto [start, length, offset] = in.read<std::array<uint64_t, 3>>();
    MappingRecord mapping{start, length, FileOffset{offset}};
    if (record.type == PERF_RECORD_MMAP2) {
        ByteReader identity(in.bytes(24));
        if ((record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
            const auto size = static_cast<uint8_t>(identity.read<uint32_t>());
            mapping.build_id = elf::to_hex(identity.rest().substr(0, size));
            if (mapping.build_id.find_first_not_of('0') == std::string::npos) mapping.build_id.clear();
        } else {
            const auto [major_number, minor_number] = identity.read<std::array<uint32_t, 2>>();
            mapping.device = makedev(major_number, minor_number);
            mapping.inode = identity.read<uint64_t>();
            mapping.generation = identity.read<uint64_t>();
        }
        in.read<uint64_t>();  // Protection and flags.
    }
    mapping.path = text_in(in.rest());
    if (in.failed()) {
        ++batch.losses.task_records;
    } else if (mode_of(record) == PERF_RECORD_MISC_KERNEL) {
        add_kernel_mapping(start, length, offset, mapping.path, mapping.build_id, recording_);
    } else if (mode_of(record) <= PERF_RECORD_MISC_USER && (record.misc & PERF_RECORD_MISC_MMAP_DATA) == 0) {
        batch.tasks.push_back({record.stamp.time, pid, tid, std::move(mapping)});
    }
}

void Decoder::decode_task(const HeldRecord& record, RecordBatch& batch) {
    ByteReader in(record.body);
    TaskRecord task{.time = record.stamp.time};
    if (record.type == PERF_RECORD_COMM) {
        task.pid = in.read<uint32_t>();
        task.tid = in.read<uint32_t>();
        std::string name(text_in(in.rest()));
        if ((record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
            end_wait(task.tid, {}, batch);
            task.change = ExecRecord{std::move(name)};
        } else {
            task.change = NameRecord{std::move(name)};
        }
    } else {
        const auto [pid, parent_pid, tid, parent_tid] = in.read<std::array<uint32_t, 4>>();
        task.pid = pid;
        task.tid = tid;
        if (record.type == PERF_RECORD_EXIT) {
            end_wait(tid, {}, batch);
            task.change = ExitRecord{};
        } else {
            // perf makes up a fork for each task that was running already, whose mappings are not its
            // parent's.
            if (in.read<Nanoseconds>() == 0 || (record.misc & PERF_RECORD_MISC_FORK_EXEC) != 0) return;
            task.change = ForkRecord{parent_pid, parent_tid};
        }
    }
    if (in.failed()) {
        ++batch.losses.task_records;
    } else {
        batch.tasks.push_back(std::move(task));
    }
}

void Decoder::decode_kernel_symbol(std::string_view body) {
    ByteReader in(body);
    const auto start = in.read<uint64_t>();
    const auto length = in.read<uint32_t>();
    const auto [kind, flags] = in.read<std::array<uint16_t, 2>>();
    if (in.failed() || (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0) return;
    const std::string name(text_in(in.rest()));
    const auto [code, is_new] = recording_.kernel_code.try_emplace(
        start, KernelCode{start + length, kind == PERF_RECORD_KSYMBOL_TYPE_BPF ? "bpf" : "generated", name});
    // Names are given later, by the address alone.
    if (!is_new && code->second.function != name) code->second.function.clear();
}

}  // namespace sepia::collector::perf_data
