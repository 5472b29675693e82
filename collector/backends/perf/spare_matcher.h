// Tells which hits of an event did not fit in the ring of samples with stacks.
#pragma once

#include <deque>

#include "collector/backends/perf/decoder.h"

namespace sepia::collector::perf {

// A sample with a stack takes up to 64 KiB of its ring, so a burst fills that within a millisecond or two.
// Each hit is therefore also written, without a stack, to a spare ring that holds a hundred times as many.
// There is one of these for each CPU.
class SpareMatcher {
public:
    // In order of time, and before their spare copies.
    void add_full(const ParsedSample& sample) { full_.push_back({sample.head.time, key_of(sample)}); }

    // Whether its full copy was seen. That is either just before it in time, or just after.
    bool take_full_copy(const ParsedSample& spare) {
        // The spare copies of older ones were lost.
        while (full_.size() > kDeepestNesting && full_[kDeepestNesting].time < spare.head.time)
            full_.pop_front();
        const uint64_t key = key_of(spare);
        for (auto entry = full_.begin(); entry != full_.end(); ++entry) {
            if (entry->key == key) {
                full_.erase(entry);
                return true;
            }
            if (entry->time > spare.head.time) break;
        }
        return false;
    }

private:
    // A task, a soft interrupt, an interrupt and an NMI can each come between the two copies of the one
    // before.
    static constexpr size_t kDeepestNesting = 4;

    // Odd, so that addresses stay distinct; and large, so that near ones do not differ as thread ids do.
    static constexpr uint64_t kSpreading = 0x9e3779b97f4a7c15;

    struct Entry {
        Nanoseconds time;
        uint64_t key;
    };

    static uint64_t key_of(const ParsedSample& sample) {
        const uint64_t payload = sample.tail.raw.empty() ? sample.head.data_address * kSpreading
                                                         : std::hash<std::string_view>()(sample.tail.raw);
        return payload ^ (uint64_t{sample.event} << 32 | sample.head.tid);
    }

    std::deque<Entry> full_;
};

}  // namespace sepia::collector::perf
