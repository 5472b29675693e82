// The header of a recording: of a file, which points to its parts, or of a pipe, which has none.
#pragma once

#include "collector/import/perf_data/input.h"
#include "collector/import/perf_data/recording.h"

namespace sepia::collector::perf_data {

// By its first bytes; true also for the kinds that cannot be read.
bool is_perf_data(Input& input);

struct Header {
    std::optional<uint64_t> data_size;  // Nothing where the records go on to the end.
    bool is_unfinished = false;         // perf did not live to complete it.
    bool lacks_descriptions = false;    // Those that follow the records are cut off.
};

// Leaves the input at the first record. Throws Error where no record could be understood.
Header read_header(Input& input, Recording& recording);

}  // namespace sepia::collector::perf_data
