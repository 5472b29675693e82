// Copies a parsed sample's record of branches into a batch.
#pragma once

#include "collector/perf_records/sample.h"
#include "collector/records/records.h"

namespace sepia::collector::perf_records {

// `kinds` is the event's branch_sample_type. A record of the calls that are open is a stack, and is left out.
// Returns the copy.
std::span<BranchRecord> copy_branches(std::string_view entries, uint64_t kinds, RecordBatch& batch,
                                      SampleRecord& sample);

}  // namespace sepia::collector::perf_records
