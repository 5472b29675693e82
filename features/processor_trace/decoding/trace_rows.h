// Gathers the rows of a decoded trace, within limits, and writes them in order of time.
#pragma once

#include "features/processor_trace/decoding/traced_code.h"
#include "features/processor_trace/tables/tables.h"

namespace sepia::collector::pt {

// How often each block ran, or each function was called, under each stack: of one thread, for a short time.
struct Tally {
    struct Entry {
        result::StackId callers = 0;
        uint32_t place = 0;  // With no instructions, it stands for calls.
        uint64_t count = 0;
    };

    Nanoseconds start = 0;
    uint32_t cpu = 0;
    std::vector<Entry> entries;
    FlatMap<uint32_t> indexes;

    void add(result::StackId callers, const Place& place) {
        const uint32_t index = indexes.find_or_make(pair_key(callers, place.number), [&] {
            entries.push_back({callers, place.number});
            return static_cast<uint32_t>(entries.size() - 1);
        });
        ++entries[index].count;
    }
};

class TraceRows {
public:
    // The event of calls follows `instructions`.
    TraceRows(LedgerContext& context, TracedCode& code, result::EventId instructions, Nanoseconds end);

    bool is_due(const Tally& tally, Nanoseconds now) const {
        return now >= tally.start + step_ || tally.entries.size() >= kMostEntries;
    }

    // It empties the tally.
    void add(result::ThreadId thread, Tally& tally);

    // With the time of the records.
    void add(features::TracedCall call);
    void add(features::TraceGap gap);

    bool is_full() const;
    void write(features::TraceFacts facts);

private:
    static constexpr size_t kMostEntries = 1 << 16;

    Nanoseconds since_start(Nanoseconds time) const { return std::max(time, start_) - start_; }
    void drop_shortest_calls();

    LedgerContext& context_;
    TracedCode& code_;
    result::EventId instructions_;
    Nanoseconds start_;
    Nanoseconds step_;
    size_t samples_at_next_step_;
    std::vector<result::Sample> samples_;
    std::optional<Nanoseconds> by_block_since_;
    std::vector<features::TracedCall> calls_;
    Nanoseconds shortest_call_ = 0;
    uint64_t calls_left_out_ = 0;
    std::vector<features::TraceGap> gaps_;
};

}  // namespace sepia::collector::pt
