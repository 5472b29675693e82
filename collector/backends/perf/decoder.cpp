#include "collector/backends/perf/decoder.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <cstring>

#include "arch/perf_registers.h"

namespace sepia::collector::perf {
namespace {

// Past the end it gives zeros, and remembers that it did.
class Cursor {
public:
    explicit Cursor(std::span<const std::byte> bytes) : rest_(bytes) {}

    std::span<const std::byte> bytes(uint64_t count) {
        if (count > rest_.size()) {
            overrun_ = true;
            return {};
        }
        const auto taken = rest_.first(count);
        rest_ = rest_.subspan(count);
        return taken;
    }

    template <class Value>
    Value take() {
        Value value{};
        const auto source = bytes(sizeof value);
        if (!source.empty()) std::memcpy(&value, source.data(), sizeof value);
        return value;
    }

    std::span<const uint64_t> words(uint64_t count) {
        const auto source = bytes(std::min<uint64_t>(count, UINT32_MAX) * sizeof(uint64_t));
        return {reinterpret_cast<const uint64_t*>(source.data()), source.size() / sizeof(uint64_t)};
    }

    std::string text() const {
        const auto* start = reinterpret_cast<const char*>(rest_.data());
        return {start, std::find(start, start + rest_.size(), '\0')};
    }

    bool overrun() const { return overrun_; }

private:
    std::span<const std::byte> rest_;
    bool overrun_ = false;
};

// How kFieldsOfEveryRecord ends a record that is not a sample.
struct Trailer {
    uint32_t pid, tid;
    Nanoseconds time;
    uint32_t cpu, reserved;
    uint64_t id;
};

// The chain is in sections, each opened by a marker.
void decode_chain(std::span<const uint64_t> chain, RecordBatch& batch, SampleStacks& stacks) {
    const auto is_marker = [](uint64_t entry) { return entry >= static_cast<uint64_t>(PERF_CONTEXT_MAX); };
    for (auto marker = chain.begin(); marker != chain.end();) {
        const auto end = std::find_if(marker + 1, chain.end(), is_marker);
        const std::span<const uint64_t> section(marker + 1, end);
        if (*marker == static_cast<uint64_t>(PERF_CONTEXT_KERNEL)) stacks.kernel_chain = batch.copy(section);
        if (*marker == static_cast<uint64_t>(PERF_CONTEXT_USER)) stacks.user_chain = batch.copy(section);
        marker = end;
    }
}

void decode_user_state(Cursor& in, bool has_stack, RecordBatch& batch, SampleStacks& stacks) {
    unwind::UserState& user = stacks.user;
    if (const auto abi = in.take<uint64_t>(); abi != PERF_SAMPLE_REGS_ABI_NONE) {
        stacks.has_user_state = true;
        user.is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
        const auto words = in.bytes(arch::kRegisterCount * sizeof(uint64_t));
        if (!words.empty())
            arch::read_perf_registers(arch::kSampledRegisters,
                                      {reinterpret_cast<const char*>(words.data()), words.size()},
                                      user.registers);
    }
    if (!has_stack) {
        user.stack_start = user.stack_pointer();
        user.stack_was_cut = true;
        arch::hide_system_call(
            user.registers);  // Or a system call without a stack would be taken for an exec.
        return;
    }
    const auto reserved = in.bytes(in.take<uint64_t>());
    if (reserved.empty()) return;
    const auto filled = std::min<uint64_t>(in.take<uint64_t>(), reserved.size());
    user.stack_start = user.stack_pointer();
    user.stack_was_cut = filled == reserved.size();
    batch.copy_stack(reserved.first(filled), user);
}

MappingRecord decode_mapping(Cursor& in) {
    MappingRecord mapping;
    mapping.start = in.take<uint64_t>();
    mapping.length = in.take<uint64_t>();
    mapping.offset = in.take<FileOffset>();
    const auto major_number = in.take<uint32_t>();
    mapping.device = makedev(major_number, in.take<uint32_t>());
    mapping.inode = in.take<uint64_t>();
    mapping.generation = in.take<uint64_t>();
    in.take<uint64_t>();  // Protection and flags.
    mapping.path = in.text();
    return mapping;
}

void decode_task_record(const perf_event_header& header, Cursor in, Nanoseconds time, RecordBatch& batch,
                        uint64_t& lost) {
    TaskRecord record{.time = time};
    switch (header.type) {
        case PERF_RECORD_MMAP2:
        case PERF_RECORD_COMM:
            record.pid = in.take<uint32_t>();
            record.tid = in.take<uint32_t>();
            if (header.type == PERF_RECORD_MMAP2) {
                record.change = decode_mapping(in);
            } else if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
                record.change = ExecRecord{in.text()};
            } else {
                record.change = NameRecord{in.text()};
            }
            break;
        case PERF_RECORD_FORK:
        case PERF_RECORD_EXIT: {
            const auto [pid, parent_pid, tid, parent_tid] = in.take<std::array<uint32_t, 4>>();
            record.pid = pid;
            record.tid = tid;
            record.change = ExitRecord{};
            if (header.type == PERF_RECORD_FORK) record.change = ForkRecord{parent_pid, parent_tid};
            break;
        }
        case PERF_RECORD_LOST:
            in.take<uint64_t>();  // The event's id.
            lost += in.take<uint64_t>();
            return;
        case PERF_RECORD_LOST_SAMPLES:  // By the hardware, not the ring.
            batch.losses.samples += in.take<uint64_t>();
            return;
        case PERF_RECORD_THROTTLE:
            ++batch.losses.throttles;
            return;
        default:
            return;
    }
    if (in.overrun()) {
        ++lost;
    } else {
        batch.tasks.push_back(std::move(record));
    }
}

}  // namespace

void Decoder::add_event(uint64_t id, uint16_t event, const perf_event_attr& attributes) {
    formats_[id] = {event, attributes.sample_type, attributes.sample_period};
}

std::optional<uint32_t> Decoder::sampled_pid(std::span<const std::byte> record) {
    Cursor in(record);
    if (in.take<perf_event_header>().type != PERF_RECORD_SAMPLE) return std::nullopt;
    in.words(2);  // The event's id, and the address.
    return in.take<uint32_t>();
}

Nanoseconds Decoder::sampled_time(std::span<const std::byte> sample) {
    Cursor in(sample);
    in.words(4);  // The header, the event's id, the address, and the thread.
    return in.take<Nanoseconds>();
}

std::optional<Decoder::Glance> Decoder::glance(std::span<const std::byte> record) const {
    Cursor in(record);
    if (in.take<perf_event_header>().type != PERF_RECORD_SAMPLE) return std::nullopt;
    const auto found = formats_.find(in.take<uint64_t>());
    if (found == formats_.end()) return std::nullopt;
    const auto [event, fields, period] = found->second;
    in.words(1);  // The address.
    Glance sample{event, in.take<uint32_t>(), in.take<uint32_t>(), in.take<Nanoseconds>(), period};
    if ((fields & PERF_SAMPLE_ADDR) != 0) sample.payload = in.bytes(sizeof(uint64_t));
    in.words(1);  // The CPU.
    if ((fields & PERF_SAMPLE_PERIOD) != 0) sample.period = in.take<uint64_t>();
    if ((fields & PERF_SAMPLE_CALLCHAIN) != 0) in.words(in.take<uint64_t>());
    if ((fields & PERF_SAMPLE_RAW) != 0) sample.payload = in.bytes(in.take<uint32_t>());
    return in.overrun() ? std::nullopt : std::optional(sample);
}

bool Decoder::decode(std::span<const std::byte> record, RecordBatch& batch, uint64_t& lost) const {
    const auto drop = [&lost] {
        ++lost;
        return true;
    };
    Cursor in(record);
    const auto header = in.take<perf_event_header>();
    if (header.type != PERF_RECORD_SAMPLE) {
        Cursor body(in.bytes(record.size() - sizeof header - sizeof(Trailer)));
        const Nanoseconds time = in.take<Trailer>().time;
        if (in.overrun()) return drop();
        if (time > batch.horizon) return false;
        decode_task_record(header, body, time, batch, lost);
        return true;
    }

    const auto found = formats_.find(in.take<uint64_t>());
    if (found == formats_.end()) return drop();
    const Format& format = found->second;

    SampleRecord sample{.event = format.event};
    sample.in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    sample.address = in.take<uint64_t>();
    sample.pid = in.take<uint32_t>();
    sample.tid = in.take<uint32_t>();
    sample.time = in.take<uint64_t>();
    if (sample.time > batch.horizon) return false;
    const bool is_access = (format.fields & PERF_SAMPLE_DATA_SRC) != 0;
    if ((format.fields & PERF_SAMPLE_ADDR) != 0) {
        sample.details = batch.new_details();
        sample.details->data_address = in.take<uint64_t>();
    }
    sample.cpu = static_cast<uint32_t>(in.take<uint64_t>());
    sample.period = (format.fields & PERF_SAMPLE_PERIOD) != 0 ? in.take<uint64_t>() : format.period;
    if ((format.fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER)) != 0)
        sample.stacks = batch.new_stacks();
    if ((format.fields & PERF_SAMPLE_CALLCHAIN) != 0)
        decode_chain(in.words(in.take<uint64_t>()), batch, *sample.stacks);
    if ((format.fields & PERF_SAMPLE_RAW) != 0) in.bytes(in.take<uint32_t>());
    if (sample.stacks != nullptr)
        decode_user_state(in, (format.fields & PERF_SAMPLE_CALLCHAIN) != 0, batch, *sample.stacks);
    if (is_access) {
        sample.details->latency =
            static_cast<uint32_t>(in.take<uint64_t>());  // Other latencies may be above it.
        sample.details->data_source = in.take<uint64_t>();
    }
    if (in.overrun()) return drop();
    batch.samples.push_back(sample);
    return true;
}

}  // namespace sepia::collector::perf
