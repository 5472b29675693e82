// Tells which hits of an event did not fit in the ring of samples with stacks.
#pragma once

#include <deque>

#include "collector/backends/perf/decoder.h"

namespace sepia::collector::perf {

// A sample with a stack takes up to 64 KiB of its ring, so a burst fills that within a millisecond or two.
// Each hit is therefore also written, without a stack, to a spare ring that holds a hundred times as many.
// There is one of these for each CPU.
class Twins {
public:
    // In order of time, and before their spare twins.
    void add_full(const Decoder::Glance& sample) { full_.push_back({sample.time, key_of(sample)}); }

    // Whether its full twin was seen. That is either just before it in time, or just after.
    bool take_full_twin(const Decoder::Glance& spare) {
        // The spare twins of older ones were lost.
        while (full_.size() > kDeepestNesting && full_[kDeepestNesting].time < spare.time) full_.pop_front();
        const uint64_t key = key_of(spare);
        for (auto entry = full_.begin(); entry != full_.end(); ++entry) {
            if (entry->key == key) {
                full_.erase(entry);
                return true;
            }
            if (entry->time > spare.time) break;
        }
        return false;
    }

private:
    // A task, a soft interrupt, an interrupt and an NMI can each come between the twins of the one before.
    static constexpr size_t kDeepestNesting = 4;

    struct Entry {
        Nanoseconds time;
        uint64_t key;
    };

    static uint64_t key_of(const Decoder::Glance& sample) {
        const std::string_view payload(reinterpret_cast<const char*>(sample.payload.data()),
                                       sample.payload.size());
        return std::hash<std::string_view>()(payload) ^ (uint64_t{sample.event} << 32 | sample.tid);
    }

    std::deque<Entry> full_;
};

}  // namespace sepia::collector::perf
