// Adds up a thread's brief waits by stack and labels, so that a million of them make a few rows.
#pragma once

#include <algorithm>
#include <vector>

#include "common/os/clock.h"
#include "common/result/rows.h"

namespace sepia::collector::waits {

class BriefWaits {
public:
    static constexpr Nanoseconds kLongest = kMillisecond;

    // The times come in order.
    void add(const result::Sample& row, result::EventId event, Nanoseconds from, Nanoseconds to) {
        if (sums_.empty()) since_ = from;
        const auto same = std::find_if(sums_.begin(), sums_.end(), [&](const Sum& sum) {
            return sum.row.leaf == row.leaf && sum.row.callers == row.callers && sum.row.event == event &&
                   sum.row.labels == row.labels && sum.row.data_address == row.data_address &&
                   sum.row.thread == row.thread;
        });
        if (same != sums_.end()) {
            same->row.period += to - from;
            return;
        }
        result::Sample& first = sums_.emplace_back(Sum{row, from}).row;
        first.event = event;
        first.period = to - from;
    }

    bool is_due(Nanoseconds now) const {
        return !sums_.empty() && (now > since_ + kWindow || sums_.size() >= kMostSums);
    }

    // Calls `write(row, from)` with each sum, whose period is its time, and forgets them.
    template <class Write>
    void take(Write write) {
        for (const Sum& sum : sums_) write(sum.row, sum.from);
        sums_.clear();
    }

private:
    static constexpr Nanoseconds kWindow = 20 * kMillisecond;  // So far, at most, is a wait moved in time.
    static constexpr size_t kMostSums = 128;

    struct Sum {
        result::Sample row;
        Nanoseconds from = 0;
    };

    std::vector<Sum> sums_;
    Nanoseconds since_ = 0;
};

}  // namespace sepia::collector::waits
