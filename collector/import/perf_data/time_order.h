// Puts records in order of time, holding as few as it can.
#pragma once

#include <deque>

#include "collector/import/perf_data/stamp.h"

namespace sepia::collector::perf_data {

struct HeldRecord {
    Stamp stamp;
    uint32_t type = 0;
    uint16_t misc = 0;
    std::string body;

    perf_records::Record view() const { return {type, misc, body}; }
    size_t memory() const { return sizeof *this + body.size(); }
};

// perf empties each CPU's ring in turn, and then marks a round. What it writes after the next round is later
// than all that came before this one. Where it marks none, the older half goes whenever `most_bytes` are
// held.
class TimeOrder {
public:
    explicit TimeOrder(size_t most_bytes) : most_bytes_(most_bytes) {}

    void add(HeldRecord record);
    void end_round();
    void release_all() { release(UINT64_MAX); }

    // In order. Records of one time keep the order of the file.
    std::deque<HeldRecord>& released() { return released_; }

    // Those that came after later ones had been released.
    uint64_t stragglers() const { return stragglers_; }

private:
    void sort();
    void release(Nanoseconds limit);
    void release_first(size_t count);

    size_t most_bytes_;
    std::vector<HeldRecord> held_;
    size_t held_bytes_ = 0;
    std::deque<HeldRecord> released_;
    Nanoseconds latest_ = 0;
    Nanoseconds latest_of_last_round_ = 0;
    Nanoseconds released_until_ = 0;
    uint64_t stragglers_ = 0;
};

}  // namespace sepia::collector::perf_data
