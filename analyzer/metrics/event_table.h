// How often each event occurred, in all and by a query's keys, from a result's counts and samples alike.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// One event in one scope.
struct Tally {
    std::optional<double> count;  // Scaled to the whole time. Absent where it was never on a counter.
    double error = 0;             // One standard deviation, from sampling.
    uint64_t samples = 0;
    double share = 1;         // Of the time, for which it had a counter.
    Nanoseconds running = 0;  // That time; 0 where it is not known.
    bool has_gaps = false;    // Much of it is inferred for CPUs or intervals in which it was never counted.
};

// One event in one group, on one core type.
struct TalliedEvent {
    result::Event event;
    Tally total;                      // Of one repetition, on average.
    bool supported = false;           // It has counts, even if of no time, or samples.
    bool in_nanoseconds = false;      // Its tallies are CPU time.
    std::vector<double> repetitions;  // Each one's count.
};

struct TalliedRow {
    std::string label;
    std::vector<Value> keys;     // One for each key column.
    std::vector<Tally> tallies;  // One for each event.
};

struct EventTable {
    result::Run run;  // Of the first part, with the longest elapsed time of any.
    double selected_seconds = 0;
    std::vector<TalliedEvent> events;
    std::vector<Column> key_columns;
    std::vector<TalliedRow> rows;
    Notes notes;
};

// Rows are by the query's keys; without any, by function where there are samples. Throws Error where a key or
// filter needs samples and there are none.
EventTable tally_events(const Parts& parts, const Query& query);

// Each event's total.
std::vector<Tally> totals_of(const EventTable& table);

// The mean of the tallies of one event's groups, by their time on the counters.
Tally pooled(const std::vector<Tally>& tallies);

}  // namespace sepia::analyzer
