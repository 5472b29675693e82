// Turns the records of the BPF programs into those that every backend yields.
#pragma once

#include <unordered_map>

#include "collector/backends/bpf/named_files.h"
#include "collector/backends/perf/target_processes.h"

namespace sepia::collector::bpf {

class Decoder {
public:
    // `index` is the one that the event's samples get.
    void add_event(uint64_t id, uint16_t index) { events_.insert_or_assign(id, index); }

    // Up to the batch's horizon. Unless `only` is null, it leaves out the samples of other processes.
    void drain(std::span<LaneReader> lanes, const perf::TargetProcesses* only, RecordBatch& batch);

private:
    void add_sample(const Contents& contents, RecordBatch& batch) const;

    std::unordered_map<uint64_t, uint16_t> events_;
    uint64_t lost_samples_ = 0;  // By the lanes' counts, so far.
    uint64_t lost_switches_ = 0;
    uint64_t lost_calls_ = 0;
    NamedFiles files_;
};

}  // namespace sepia::collector::bpf
