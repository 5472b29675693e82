// Tells which of a recording's events wrote a record, and when.
#pragma once

#include "collector/import/perf_data/recording.h"

namespace sepia::collector::perf_data {

struct Stamp {
    Counter counter;
    Nanoseconds time = 0;  // 0 where it has none, as when perf made it up.
};

// Nothing for a sample of an event that the recording does not describe.
std::optional<Stamp> stamp_of(const perf_records::Record& record, const Recording& recording);

}  // namespace sepia::collector::perf_data
