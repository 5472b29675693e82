#include "collector/backends/driver/decoder.h"

#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "arch/calling_convention.h"
#include "collector/backends/driver/mounted_path.h"
#include "common/os/error.h"

namespace sepia::collector::driver {
namespace {

static_assert(arch::kRegisterCount == SEPIA_REG_COUNT && arch::kRedZoneBytes == SEPIA_RED_ZONE);
static_assert(SwitchRecord::kInterrupt == SEPIA_WAKER_INTERRUPT &&
              SwitchRecord::kStranger == SEPIA_WAKER_HIDDEN);

// Throttled samples closer together than this are one episode.
constexpr Nanoseconds kThrottleEpisode = 100 * kMillisecond;

[[noreturn, gnu::cold]] void throw_damaged() {
    throw Error("the driver's ring is damaged. Reload the driver with: insmod-sep -r");
}

void require(bool well_formed) {
    if (!well_formed) throw_damaged();
}

template <class Record>
const Record& view_as(const sepia_record& record) {
    require(record.size >= sizeof(Record));
    return reinterpret_cast<const Record&>(record);
}

// The words after a sample's fixed fields.
class Parts {
public:
    explicit Parts(const sepia_sample& sample)
        : rest_(reinterpret_cast<const uint64_t*>(&sample + 1), (sample.record.size - sizeof sample) / 8) {}

    std::span<const uint64_t> words(uint64_t count) {
        require(count <= rest_.size());
        return std::exchange(rest_, rest_.subspan(count)).first(count);
    }
    uint64_t word() { return words(1).front(); }
    std::span<const uint64_t> list() { return words(word()); }

private:
    std::span<const uint64_t> rest_;
};

std::span<const RuntimeAddress> with_first(RuntimeAddress first, std::span<const uint64_t> rest,
                                           RecordBatch& batch) {
    require(rest.size() <= SEPIA_MAX_CHAIN);
    std::array<RuntimeAddress, SEPIA_MAX_CHAIN + 1> chain;  // NOLINT: only the part that is set is read.
    chain[0] = first;
    std::copy(rest.begin(), rest.end(), chain.begin() + 1);
    return batch.copy(std::span<const RuntimeAddress>(chain.data(), rest.size() + 1));
}

SampleStacks* decode_stacks(const sepia_sample& sample, std::span<const uint64_t> kernel_chain, Parts& parts,
                            RecordBatch& batch) {
    const auto has = [flags = sample.record.flags](unsigned flag) { return (flags & flag) != 0; };
    SampleStacks& stacks = *batch.new_stacks();
    stacks.kernel_chain = batch.copy(kernel_chain);
    if (has(SEPIA_SAMPLE_USER_CHAIN)) stacks.user_chain = with_first(sample.user_ip, parts.list(), batch);
    if (has(SEPIA_SAMPLE_REGS)) {
        stacks.has_user_state = true;
        stacks.user.is_32_bit = has(SEPIA_SAMPLE_USER_32);
        std::copy_n(parts.words(SEPIA_REG_COUNT).begin(), SEPIA_REG_COUNT, stacks.user.registers.begin());
    }
    if (has(SEPIA_SAMPLE_STACK)) {
        stacks.user.stack_start = parts.word();
        stacks.user.stack_was_cut = has(SEPIA_SAMPLE_STACK_CUT);
        batch.copy_stack(std::as_bytes(parts.words(parts.word() / 8)), stacks.user);
    }
    return &stacks;
}

Prediction prediction_of(const sepia_branch& branch) {
    if ((branch.flags & SEPIA_BRANCH_MISPREDICTED) != 0) return Prediction::wrong;
    return (branch.flags & SEPIA_BRANCH_PREDICTED) != 0 ? Prediction::right : Prediction::unknown;
}

SampleDetails* decode_branches(Parts& parts, RecordBatch& batch) {
    const uint64_t count = parts.word();
    require(count <= SEPIA_MAX_BRANCHES);
    if (count == 0) return nullptr;
    const auto* recorded =
        reinterpret_cast<const sepia_branch*>(parts.words(count * sizeof(sepia_branch) / 8).data());
    const std::span<BranchRecord> branches = batch.new_branches(count);
    std::transform(recorded, recorded + count, branches.begin(), [](const sepia_branch& branch) {
        return BranchRecord{branch.from, branch.to, branch.cycles, prediction_of(branch)};
    });
    SampleDetails* details = batch.new_details();
    details->branches = branches;
    return details;
}

std::string text_in(const char* start, size_t limit) {
    return {start, ::strnlen(start, limit)};
}

TaskRecord decode_mapping(const sepia_mapping& mapping) {
    MappingRecord change{
        .start = mapping.start,
        .length = mapping.length,
        .offset = FileOffset{mapping.offset},
        .device = makedev(mapping.major, mapping.minor),
        .inode = mapping.inode,
        .path = text_in(reinterpret_cast<const char*>(&mapping + 1), mapping.record.size - sizeof mapping)};
    if ((mapping.record.flags & SEPIA_MAPPING_FS_PATH) != 0) change.path = mounted_path(change);
    return {mapping.record.time, mapping.pid, mapping.tid, std::move(change)};
}

TaskRecord decode_task(const sepia_task& task) {
    // A process that the driver had to leave alone ends here, as far as the profile can tell.
    TaskRecord record{task.record.time, task.pid, task.tid, ExitRecord{}};
    if (task.record.type == SEPIA_RECORD_FORK) record.change = ForkRecord{task.parent_pid, task.parent_tid};
    if (task.record.type == SEPIA_RECORD_EXEC)
        record.change = ExecRecord{text_in(task.name, sizeof task.name)};
    if (task.record.type == SEPIA_RECORD_NAME)
        record.change = NameRecord{text_in(task.name, sizeof task.name)};
    return record;
}

SwitchRecord decode_switch(const sepia_record& record, uint16_t cpu) {
    using Kind = SwitchRecord::Kind;
    if (record.type == SEPIA_RECORD_WAKEUP) {
        const auto& wakeup = view_as<sepia_wakeup>(record);
        return {record.time, wakeup.pid, wakeup.tid, Kind::woken, cpu, 1, wakeup.waker_pid, wakeup.waker_tid};
    }
    const auto& sample = view_as<sepia_sample>(record);
    const Kind leaving = (record.flags & SEPIA_SAMPLE_PREEMPTED) != 0 ? Kind::preempted : Kind::blocks;
    return {record.time, sample.pid, sample.tid, record.type == SEPIA_RECORD_SWITCH_IN ? Kind::runs : leaving,
            cpu};
}

}  // namespace

// Losses are read from the ring's totals instead, which also hold the last ones.
void Decoder::decode_other(const sepia_record& record, RecordBatch& batch) {
    if (record.type == SEPIA_RECORD_MAPPING) {
        batch.tasks.push_back(decode_mapping(view_as<sepia_mapping>(record)));
    } else if (record.type >= SEPIA_RECORD_FORK && record.type <= SEPIA_RECORD_DETACH) {
        const auto& task = view_as<sepia_task>(record);
        batch.tasks.push_back(decode_task(task));
        const std::string name = text_in(task.name, sizeof task.name);
        if (record.type != SEPIA_RECORD_DETACH || !detached_.insert(name).second) return;
        batch.notes.push_back(
            fmt::format("Sampling stopped in {}, which gained privileges or made itself non-dumpable. Root "
                        "can sample it.",
                        name));
    }
}

void Decoder::add_parts(const sepia_sample& sample, SampleRecord& into, RecordBatch& batch) {
    const auto has = [flags = sample.record.flags](unsigned flag) { return (flags & flag) != 0; };
    if (has(SEPIA_SAMPLE_THROTTLED) && into.time > last_throttle_) {
        batch.losses.throttles += into.time - last_throttle_ > kThrottleEpisode ? 1 : 0;
        last_throttle_ = into.time;
    }
    Parts parts(sample);
    if (has(SEPIA_SAMPLE_VALUES)) parts.list();
    const auto kernel_chain = has(SEPIA_SAMPLE_KERNEL_CHAIN) ? parts.list() : std::span<const uint64_t>();
    into.in_kernel = has(SEPIA_SAMPLE_IN_KERNEL);
    // Without the right to see kernel addresses, all kernel time is at address 0.
    if (into.in_kernel) into.address = kernel_chain.empty() ? 0 : kernel_chain.front();
    if (with_stacks_) into.stacks = decode_stacks(sample, kernel_chain, parts, batch);
    if (has(SEPIA_SAMPLE_BRANCHES)) into.details = decode_branches(parts, batch);
}

size_t Decoder::decode(std::span<const std::byte> bytes, uint32_t cpu, RecordBatch& batch) {
    // One allocation of the right size: growing by doubling would touch twice the memory.
    const size_t most = batch.samples.size() + bytes.size() / sizeof(sepia_sample);
    if (!with_stacks_ && most > batch.samples.capacity())
        batch.samples.reserve(std::max(most + most / 8, 2 * batch.samples.size()));
    size_t used = 0;
    while (used < bytes.size()) {
        const auto& record = *reinterpret_cast<const sepia_record*>(bytes.data() + used);
        const uint32_t size = record.size;
        require(size != 0 && size % 8 == 0 && size <= bytes.size() - used);
        if (record.type != SEPIA_RECORD_PAD && view_as<sepia_record>(record).time > batch.horizon) break;
        used += size;
        if (record.type >= SEPIA_RECORD_SWITCH_IN && record.type <= SEPIA_RECORD_WAKEUP) {
            batch.waits.switches.push_back(decode_switch(record, static_cast<uint16_t>(cpu)));
            if (record.type == SEPIA_RECORD_WAKEUP && (record.flags & SEPIA_WAKEUP_FATAL) != 0)
                batch.waits.switches.push_back({.time = record.time,
                                                .tid = batch.waits.switches.back().tid,
                                                .kind = SwitchRecord::Kind::killed});
            continue;
        }
        if (record.type != SEPIA_RECORD_SAMPLE) {
            decode_other(record, batch);
            continue;
        }
        const auto& sample = view_as<sepia_sample>(record);
        require(record.event < plan_index_.size());
        batch.samples.push_back({.time = record.time,
                                 .period = sample.period,
                                 .address = sample.user_ip,
                                 .pid = sample.pid,
                                 .tid = sample.tid,
                                 .cpu_time = sample.nanoseconds,
                                 .cpu = cpu,
                                 .event = plan_index_[record.event]});
        if (record.flags != 0 || with_stacks_) add_parts(sample, batch.samples.back(), batch);
    }
    return used;
}

}  // namespace sepia::collector::driver
