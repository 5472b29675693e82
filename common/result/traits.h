// What is true of how a run was measured. Readers ask these, and never the name of a backend or an analysis.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace sepia::result {

enum class Trait : uint8_t {
    // Of the backend.
    imported,       // Another tool recorded it, so the options of `collect` do not apply.
    perf_events,    // Linux's perf driver scheduled the counters, and decided what may be seen.
    fixed_rate,     // A higher -F gives no more samples.
    polled_states,  // What threads did between samples was polled throughout,
    partly_polled,  // or only while they switched too often to record.
    // Of the analysis.
    plain_time,    // It takes whichever event gives time on the backend and CPU at hand.
    top_down,      // Stand-ins for the CPU's top-down metrics are sampled beside them.
    memory,        // Its samples are of memory accesses.
    heap,          // Its samples are of allocations and frees.
    exact_counts,  // Its samples sum up a trace of every instruction.
};

constexpr auto stored_names(Trait) {
    return std::to_array<std::string_view>({"imported", "perf-events", "fixed-rate", "polled-states",
                                            "partly-polled", "plain-time", "top-down", "memory", "heap",
                                            "exact-counts"});
}

class Traits {
public:
    constexpr Traits() = default;
    constexpr Traits(std::initializer_list<Trait> traits) {
        for (const Trait trait : traits) bits_ |= bit(trait);
    }

    constexpr bool has(Trait trait) const { return (bits_ & bit(trait)) != 0; }
    constexpr void add(Traits more) { bits_ |= more.bits_; }
    constexpr bool operator==(const Traits&) const = default;

private:
    static constexpr uint64_t bit(Trait trait) { return uint64_t{1} << static_cast<unsigned>(trait); }

    uint64_t bits_ = 0;
};

}  // namespace sepia::result
