// A recorded sample's stacks: from its call chain, its record of branches, or its dump of the stack.
#pragma once

#include "collector/import/perf_data/sample_fields.h"
#include "collector/records/records.h"

namespace sepia::collector::perf_data {

bool has_stack_dumps(const perf_event_attr& attributes);
bool has_branch_stacks(const perf_event_attr& attributes);
bool has_stacks(const perf_event_attr& attributes);

// Where the kernel put off the user's chain until its return to user space: what the later record will carry.
std::optional<uint64_t> deferral_cookie(std::string_view chain);

// `deferred` is the chain of that later record, if there was one.
SampleStacks* decode_stacks(const SampleFields& sample, const perf_event_attr& attributes, bool is_native,
                            std::string_view deferred, RecordBatch& batch);

}  // namespace sepia::collector::perf_data
