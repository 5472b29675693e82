// The summary's advice for a recording that perf made, to which the options of `collect` do not apply.
#pragma once

#include "analyzer/reports/caveats.h"

namespace sepia::analyzer {

inline bool is_imported(const result::Run& run) {
    return run.traits.has(result::Trait::imported);
}

void reword_for_import(result::StackRoot root, Truncation& truncation);

// Nothing where the usual advice holds.
std::optional<std::string> import_symbols_fix(const result::Run& run, const result::Module& module);

}  // namespace sepia::analyzer
