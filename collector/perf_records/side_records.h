// Parses perf's records other than samples. Those that give nothing were too short.
#pragma once

#include <optional>

#include "collector/perf_records/record.h"
#include "collector/records/records.h"

namespace sepia::collector::perf_records {

// A mapping, a name, an exec, a fork or an exit.
bool is_task_record(uint32_t type);
std::optional<TaskRecord> parse_task_record(const Record& record, Nanoseconds time);

// `perf record` makes up a fork for each task that was running already, whose mappings are not its parent's.
bool is_made_up_fork(const Record& record);

// Of PERF_RECORD_LOST, which a full ring writes, or of PERF_RECORD_LOST_SAMPLES.
uint64_t lost_count(const Record& record);

// Nothing for a record of another type.
inline std::optional<SwitchRecord::Kind> kind_of_switch(const Record& record) {
    using Kind = SwitchRecord::Kind;
    if (record.type != PERF_RECORD_SWITCH && record.type != PERF_RECORD_SWITCH_CPU_WIDE) return std::nullopt;
    if (!record.has(PERF_RECORD_MISC_SWITCH_OUT)) return Kind::runs;
    return record.has(PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) ? Kind::preempted : Kind::blocks;
}

// Code that the kernel made while it ran.
struct KernelSymbol {
    uint64_t start = 0;
    uint32_t length = 0;
    bool is_bpf = false;
    bool was_removed = false;
    std::string_view name;
};
std::optional<KernelSymbol> parse_kernel_symbol(const Record& record);

struct Cgroup {
    uint64_t id = 0;
    std::string_view path;
};
Cgroup parse_cgroup(const Record& record);

// The kernel may put off the user's part of a chain until its return to user space. The samples so far then
// end their chains with a cookie, which that later record carries too.
struct DeferredChain {
    uint64_t cookie = 0;
    std::string_view addresses;  // Empty where the record is too short.
};
DeferredChain parse_deferred_chain(const Record& record);
std::optional<uint64_t> deferral_cookie(std::string_view chain);

}  // namespace sepia::collector::perf_records
