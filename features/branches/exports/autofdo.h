// `export autofdo`: LLVM's sample profile as text, which `clang -fprofile-sample-use` reads.
#pragma once

#include "analyzer/render/output.h"
#include "features/branches/exports/module_profile.h"

namespace sepia::analyzer::branch_records {

void write_autofdo(const Parts& parts, const Profile& profile, Output& output, const ModuleOptions& options);

}  // namespace sepia::analyzer::branch_records
