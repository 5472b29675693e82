#include "features/latency/handovers.h"

#include "common/result/feature_table.h"
#include "common/result/waits.h"
#include "features/latency/part_reading.h"

namespace sepia::analyzer::latency {
namespace {

// A thread that is woken, and finds the lock taken again, is back within this many microseconds.
constexpr uint64_t kTimeToRetry = 200;

}  // namespace

Handovers::Lock Handovers::lock_of(const result::Waits& row) const {
    return {part_.threads[row.thread].process, label_value(part_, row.labels, result::waits::kLockKey)};
}

Handovers::Handovers(const result::Part& part) : part_(part) {
    std::map<Lock, std::map<std::pair<result::ThreadId, uint64_t>, uint64_t>> ends;  // By thread and start.
    for (const result::Waits& row : result::read_rows<result::Waits>(part)) {
        if (row.owner != 0 && row.timing != result::Timing::killed)
            ends[lock_of(row)][{row.thread, row.start_microseconds}] =
                row.start_microseconds + row.length / kMicrosecond;
    }
    for (const auto& [lock, waits] : ends) {
        for (auto wait = waits.begin(); wait != waits.end(); ++wait) {
            const auto next = std::next(wait);
            const bool tries_again = next != waits.end() && next->first.first == wait->first.first &&
                                     next->first.second <= wait->second + kTimeToRetry;
            if (!tries_again) by_lock_[lock][wait->second] = wait->first.first;
        }
    }
}

std::pair<result::ThreadId, Window> Handovers::chief_holder(const result::Waits& row) {
    const uint64_t length = row.length / kMicrosecond;
    std::pair<result::ThreadId, Window> chief, present{row.owner - 1, {}};
    const auto end_present = [&](uint64_t at) {
        present.second.to = at;
        if (at - present.second.from >= chief.second.to - chief.second.from) chief = present;
    };
    const std::map<uint64_t, result::ThreadId>& takers = by_lock_[lock_of(row)];
    for (auto taker = takers.upper_bound(row.start_microseconds);
         taker != takers.end() && taker->first < row.start_microseconds + length; ++taker) {
        end_present(taker->first - row.start_microseconds);
        present = {taker->second, {taker->first - row.start_microseconds}};
    }
    end_present(length);
    return chief;
}

}  // namespace sepia::analyzer::latency
