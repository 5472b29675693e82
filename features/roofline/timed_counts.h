// The second run's counts beside the first run's times, added up over the parts of a result.
#pragma once

#include "analyzer/code/listing.h"
#include "analyzer/counts/counts.h"
#include "common/result/roofs.h"

namespace sepia::analyzer::roofline {

struct TimedWork {
    CountedWork work;
    Amount time;               // Nanoseconds of CPU time, in the whole run.
    bool is_selected = false;  // By the query's filters and range of time.
};

struct TimedFunction : TimedWork {
    FunctionKey key;
    std::string name;
    std::string module;
    std::string source_line;
    result::NotCounted not_counted = result::NotCounted::counted;
    uint64_t calls = 0;
    uint32_t threads = 1;  // That ran it at once, as a rule.

    bool is_counted() const { return not_counted == result::NotCounted::counted; }
};

// With the loops within it.
struct TimedLoop : TimedWork {
    uint32_t function = 0;
    uint32_t outer = kNone;  // A loop with a lower id.
    uint32_t depth = 1;
    bool is_innermost = true;
    uint64_t head = 0;
    std::string name;  // Of the user's function that has its statement, which may be inlined.
    std::string source_line;
    uint64_t entries = 0;
    uint64_t iterations = 0;
    TimedWork own;  // Without the loops within it.

    double trips() const { return entries == 0 ? 0 : static_cast<double>(iterations) / entries; }
};

struct TimedCounts {
    bool has_counts = false;
    std::string disagreement;  // Why no count may be divided by a time; empty where it may.
    std::vector<TimedFunction> functions;
    std::vector<TimedLoop> loops;
    std::vector<result::Roof> roofs;  // The first part's that has any.
    Nanoseconds total_time = 0;
};

// Throws Error for damage.
TimedCounts read_timed_counts(const Parts& parts, const Query& query);

bool has_any_counts(const Parts& parts);

}  // namespace sepia::analyzer::roofline
