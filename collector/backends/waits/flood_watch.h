// Decides when threads switch so often that a record of each switch would slow them down.
#pragma once

#include <span>
#include <unordered_set>

#include "collector/records/wait_records.h"

namespace sepia::collector::waits {

class FloodWatch {
public:
    // With each batch's switches, be they recorded or polled. Returns whether there is a flood.
    bool see(std::span<const SwitchRecord> switches, Nanoseconds now) {
        for (const SwitchRecord& record : switches) {
            if (record.kind != SwitchRecord::Kind::blocks && record.kind != SwitchRecord::Kind::preempted)
                continue;
            count_ += record.count;
            if (!is_flood_) threads_.insert(record.tid);
        }
        if (now < since_ + (is_flood_ ? kTimeToEnd : kTimeToBegin)) return is_flood_;
        const double rate = count_ / to_seconds(now - since_);
        if (is_flood_) flooded_ += now - since_;
        is_flood_ = is_flood_ ? rate >= kEndsBelow
                              : rate >= kBeginsAt && rate >= kBeginsAtPerThread * threads_.size();
        since_ = now;
        count_ = 0;
        threads_.clear();
        return is_flood_;
    }

    Nanoseconds flooded() const { return flooded_; }

private:
    // In switches a second. Each record costs its thread about a microsecond.
    static constexpr double kBeginsAt = 40'000;
    static constexpr double kBeginsAtPerThread = 10'000;
    static constexpr double kEndsBelow = 10'000;
    static constexpr Nanoseconds kTimeToBegin = 10 * kMillisecond;
    static constexpr Nanoseconds kTimeToEnd = 30 * kMillisecond;

    Nanoseconds since_ = os::now();
    uint64_t count_ = 0;
    std::unordered_set<uint32_t> threads_;
    bool is_flood_ = false;
    Nanoseconds flooded_ = 0;
};

}  // namespace sepia::collector::waits
