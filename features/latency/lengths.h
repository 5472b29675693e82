// The percentiles of many lengths of time.
#pragma once

#include <algorithm>
#include <vector>

#include "common/os/clock.h"

namespace sepia::analyzer::latency {

class Lengths {
public:
    void add(Nanoseconds length, uint64_t count = 1) {
        if (count == 0) return;
        entries_.emplace_back(length, count);
        count_ += count;
        is_sorted_ = false;
    }

    void add(const Lengths& more) {
        for (const auto& [length, count] : more.entries_) add(length, count);
    }

    uint64_t count() const { return count_; }

    // The shortest that `percent` of them do not exceed; 0 where there are none.
    Nanoseconds percentile(unsigned percent) { return at_rank((count_ * percent + 99) / 100); }

    // The shortest has rank 1.
    Nanoseconds at_rank(uint64_t rank) {
        if (!is_sorted_) std::ranges::sort(entries_);
        is_sorted_ = true;
        for (const auto& [length, count] : entries_) {
            if (rank <= count) return length;
            rank -= count;
        }
        return 0;
    }

private:
    std::vector<std::pair<Nanoseconds, uint64_t>> entries_;
    uint64_t count_ = 0;
    bool is_sorted_ = true;
};

}  // namespace sepia::analyzer::latency
