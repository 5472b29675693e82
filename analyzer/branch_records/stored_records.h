// Reads a part's branch records a chunk at a time, as there are up to 32 for each sample.
#pragma once

#include <functional>
#include <span>

#include "analyzer/query/parts.h"
#include "common/result/branch_records.h"

namespace sepia::analyzer::branch_records {

bool has_records(const Parts& parts);

using RecordVisitor = std::function<void(const result::BranchSample&, std::span<const result::BranchEntry>)>;

// Every id is checked, those of steps against `steps`. Throws Error for damage.
void for_each_record(const result::Part& part, size_t steps, const RecordVisitor& visit);

}  // namespace sepia::analyzer::branch_records
