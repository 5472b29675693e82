// Adds up the counts of a result's parts, over intervals and CPUs, and scales them for multiplexing.
#pragma once

#include <map>
#include <vector>

#include "analyzer/metrics/event_table.h"

namespace sepia::analyzer {

inline bool is_same_event(const result::Event& one, const result::Event& other) {
    return one.name == other.name && one.core_type == other.core_type && one.group == other.group;
}

class CountSums {
public:
    // Of the query, only the time range and the filters on the CPU count.
    explicit CountSums(Query query) : query_(std::move(query)) {}

    void add(const result::Part& part);

    std::vector<TalliedEvent> totals() const;
    std::map<uint32_t, std::vector<Tally>> by_cpu() const;

    bool has_cpus() const { return !by_cpu_.empty(); }
    bool has_intervals() const { return has_intervals_; }

    // The time that the counts of one repetition span.
    double seconds() const;

private:
    struct Sum {
        long double estimate = 0;  // Exact for any one 64-bit count.
        Nanoseconds enabled = 0;
        Nanoseconds running = 0;
        Nanoseconds unseen = 0;  // Enabled, in the counts that never ran.
    };
    using Repetitions = std::map<uint32_t, Sum>;

    bool selects(const result::Count& count) const;
    static Tally mean_of(const Repetitions& repetitions, std::vector<double>& each);

    Query query_;
    std::vector<result::Event> events_;
    std::map<size_t, Repetitions> all_;  // By event.
    std::map<uint32_t, std::map<size_t, Repetitions>> by_cpu_;
    std::map<uint32_t, std::pair<Nanoseconds, Nanoseconds>> spans_;  // By repetition.
    bool has_intervals_ = false;
};

}  // namespace sepia::analyzer
