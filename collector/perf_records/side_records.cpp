#include "collector/perf_records/side_records.h"

#include <sys/sysmacros.h>

#include <array>

#include "common/elf/elf_file.h"

namespace sepia::collector::perf_records {
namespace {

using symbols::ByteReader;

MappingRecord take_mapping(const Record& record, ByteReader& in) {
    const auto [start, length, offset] = in.read<std::array<uint64_t, 3>>();
    MappingRecord mapping{start, length, FileOffset{offset}};
    if (record.type == PERF_RECORD_MMAP2) {
        ByteReader identity(take_words(in, 3));
        if (record.has(perf_abi::kMiscMappingBuildId)) {
            const auto size = static_cast<uint8_t>(identity.read<uint32_t>());
            mapping.build_id = elf::to_hex(identity.rest().substr(0, size));
            if (mapping.build_id.find_first_not_of('0') == std::string::npos) mapping.build_id.clear();
        } else {
            const auto [major_number, minor_number] = identity.read<std::array<uint32_t, 2>>();
            mapping.device = makedev(major_number, minor_number);
            mapping.inode = identity.read<uint64_t>();
            mapping.generation = identity.read<uint64_t>();
        }
        take_words(in, 1);  // Protection and flags.
    }
    mapping.path = text_in(in.rest());
    return mapping;
}

}  // namespace

bool is_task_record(uint32_t type) {
    return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
           type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

std::optional<TaskRecord> parse_task_record(const Record& record, Nanoseconds time) {
    ByteReader in(record.body);
    std::optional<TaskRecord> task(std::in_place);
    task->time = time;
    if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT) {
        const auto [pid, parent_pid, tid, parent_tid] = in.read<std::array<uint32_t, 4>>();
        task->pid = pid;
        task->tid = tid;
        task->change = ExitRecord{};
        if (record.type == PERF_RECORD_FORK) task->change = ForkRecord{parent_pid, parent_tid};
    } else {
        task->pid = in.read<uint32_t>();
        task->tid = in.read<uint32_t>();
        if (record.type != PERF_RECORD_COMM) {
            task->change = take_mapping(record, in);
        } else if (record.has(PERF_RECORD_MISC_COMM_EXEC)) {
            task->change = ExecRecord{std::string(text_in(in.rest()))};
        } else {
            task->change = NameRecord{std::string(text_in(in.rest()))};
        }
    }
    if (in.failed()) task.reset();
    return task;
}

bool is_made_up_fork(const Record& record) {
    constexpr size_t kTimeOffset = 4 * sizeof(uint32_t);
    return record.type == PERF_RECORD_FORK &&
           (value_at<Nanoseconds>(record.body, kTimeOffset) == 0 || record.has(perf_abi::kMiscForkExec));
}

uint64_t lost_count(const Record& record) {
    return value_at<uint64_t>(record.body, record.type == PERF_RECORD_LOST ? kWord : 0);  // After an id.
}

std::optional<KernelSymbol> parse_kernel_symbol(const Record& record) {
    ByteReader in(record.body);
    const auto start = in.read<uint64_t>();
    const auto length = in.read<uint32_t>();
    const auto [kind, flags] = in.read<std::array<uint16_t, 2>>();
    if (in.failed()) return std::nullopt;
    return KernelSymbol{start, length, kind == perf_abi::kKernelSymbolOfBpf,
                        (flags & perf_abi::kKernelSymbolRemoved) != 0, text_in(in.rest())};
}

Cgroup parse_cgroup(const Record& record) {
    ByteReader in(record.body);
    const auto id = in.read<uint64_t>();
    return {id, text_in(in.rest())};
}

DeferredChain parse_deferred_chain(const Record& record) {
    ByteReader in(record.body);
    const auto [cookie, count] = in.read<std::array<uint64_t, 2>>();
    return {cookie, take_words(in, count)};
}

std::optional<uint64_t> deferral_cookie(std::string_view chain) {
    if (chain.size() < 2 * kWord) return std::nullopt;
    const auto [marker, cookie] = value_at<std::array<uint64_t, 2>>(chain, chain.size() - 2 * kWord);
    return marker == perf_abi::kContextUserDeferred ? std::optional(cookie) : std::nullopt;
}

}  // namespace sepia::collector::perf_records
