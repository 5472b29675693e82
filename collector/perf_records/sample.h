// The fields of one of perf's samples. Lists point into the record, so that parsing allocates nothing.
#pragma once

#include "collector/perf_records/record.h"

namespace sepia::collector::perf_records {

// The values of the sampled counter, or of all in its group. Empty unless they come with their ids.
struct Readings {
    struct Entry {
        uint64_t id = 0;
        uint64_t value = 0;  // So far.
    };

    std::string_view entries;
    uint32_t entry_bytes = kWord;
    uint32_t id_offset = 0;

    size_t size() const { return entries.size() / entry_bytes; }
    Entry operator[](size_t index) const {
        return {value_at<uint64_t>(entries, index * entry_bytes + id_offset),
                value_at<uint64_t>(entries, index * entry_bytes)};
    }
};

// An entry of a sample's `branches`.
struct Branch {
    uint64_t from = 0;
    uint64_t to = 0;
    uint64_t flags = 0;  // The bit fields of perf_branch_entry.
};

struct SampledRegisters {
    uint64_t abi = PERF_SAMPLE_REGS_ABI_NONE;
    std::string_view words;  // One for each bit of the event's mask, or none.
};

// The fields of fixed size that begin a sample. What the event leaves out stays as it is here.
struct SampleHead {
    uint64_t address = 0;
    uint32_t pid = UINT32_MAX;
    uint32_t tid = UINT32_MAX;
    uint64_t time = 0;
    uint64_t data_address = 0;
    uint32_t cpu = 0;
    uint64_t period = 0;
};

// The others. What the event leaves out is 0 or empty.
struct SampleTail {
    Readings readings;
    std::string_view chain;     // Addresses, in sections that each open with a PERF_CONTEXT_ marker.
    std::string_view raw;       // A tracepoint's record, or what a BPF program wrote.
    std::string_view branches;  // The latest first.
    SampledRegisters user_registers;
    std::string_view stack;
    bool stack_was_cut = false;
    uint64_t weight = 0;
    uint64_t data_source = 0;
    SampledRegisters interrupted_registers;
    uint64_t cgroup = 0;
    std::string_view aux;
};

}  // namespace sepia::collector::perf_records
