// Takes the kernel's records apart, as perf_event_open(2) lays them out for an event's attributes.
#pragma once

#include "collector/import/perf_data/record_stream.h"
#include "collector/import/perf_data/recording.h"

namespace sepia::collector::perf_data {

// Any later field could change the meaning of these.
inline constexpr uint64_t kKnownFields = (uint64_t{PERF_SAMPLE_WEIGHT_STRUCT} << 1) - 1;

// Which event wrote a record, and when.
struct Stamp {
    Counter counter;
    Nanoseconds time = 0;  // 0 where it has none, as when perf made it up.
};

// Nothing for a sample of an event that the recording does not describe.
std::optional<Stamp> stamp_of(const Record& record, const Recording& recording);

// What the event's attributes leave out is 0 or empty. Lists are as stored, and need not be aligned.
struct SampleFields {
    uint64_t address = 0;
    uint32_t pid = UINT32_MAX;
    uint32_t tid = UINT32_MAX;
    uint64_t data_address = 0;
    std::optional<uint32_t> cpu;
    std::optional<uint64_t> period;
    std::vector<std::pair<uint64_t, uint64_t>> readings;  // A counter's id, and its value so far.
    std::string_view chain;
    std::string_view raw;
    std::string_view branches;  // Each is from, to and flags; the latest first.
    uint64_t register_abi = PERF_SAMPLE_REGS_ABI_NONE;
    std::string_view registers;
    std::string_view stack;
    bool stack_was_cut = false;
    uint64_t weight = 0;
    uint64_t data_source = 0;
    uint64_t cgroup = 0;
};

// Nothing where the record is too short for them.
std::optional<SampleFields> parse_sample(std::string_view body, const perf_event_attr& attributes);

}  // namespace sepia::collector::perf_data
