// The heap, the mapped memory and the resident size over time, of all processes and ranks together.
#pragma once

#include <vector>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"
#include "analyzer/reports/counter_track.h"

namespace sepia::features {

// It holds until the next one. Sums in doubles are exact up to 8 PiB.
struct MemoryLevel {
    uint64_t microseconds = 0;  // From the origin of all parts.
    double heap = 0;
    double heap_variance = 0;
    double mapped = 0;
    double resident = 0;
    double resident_files = 0;
    bool is_reading = false;  // The resident size was read at this very time.

    double gap() const { return resident - heap - mapped; }
};

struct MemoryLevels {
    std::vector<MemoryLevel> levels;  // Several may have the same time.
    uint64_t end = 0;                 // Of the run, or of what it has written so far.
    uint64_t distance = 1;            // Between samples of the heap; the largest among the parts.
    bool is_partial = false;          // Allocations were left out, in a pause or by --region.
};

MemoryLevels read_levels(const analyzer::Parts& parts);

bool has_allocations(const analyzer::Parts& parts);
std::vector<analyzer::CounterTrack> memory_tracks(const analyzer::Parts& parts, const analyzer::Query& query);

}  // namespace sepia::features
