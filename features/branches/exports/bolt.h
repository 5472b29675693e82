// `export bolt`: the text format that perf2bolt writes and `llvm-bolt -data` reads.
#pragma once

#include "analyzer/render/output.h"
#include "features/branches/exports/module_profile.h"

namespace sepia::analyzer::branch_records {

void write_bolt(const Parts& parts, const Profile& profile, Output& output, const ModuleOptions& options);

}  // namespace sepia::analyzer::branch_records
