// A recorded sample's stacks: from its call chain, its record of branches, or its dump of the stack.
#pragma once

#include "collector/perf_records/sample.h"
#include "collector/records/records.h"

namespace sepia::collector::perf_data {

bool has_stack_dumps(const perf_event_attr& attributes);
bool has_branch_stacks(const perf_event_attr& attributes);
bool has_stacks(const perf_event_attr& attributes);

// `deferred` is the user's chain, where that came in a later record.
SampleStacks* decode_stacks(const perf_records::SampleTail& sample, const perf_event_attr& attributes,
                            bool is_native, std::string_view deferred, RecordBatch& batch);

}  // namespace sepia::collector::perf_data
