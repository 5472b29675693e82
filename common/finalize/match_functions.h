// Joins what DWARF says with what the symbols said, so that a function has one row: inlined or not, and
// whichever alias or clone holds its code.
#pragma once

#include "common/finalize/findings.h"

namespace sepia::finalize {

// `sources` has a chain for each place of `findings`, which so far have functions and no frames.
void match_functions(symbols::SourceMap sources, Findings& findings);

}  // namespace sepia::finalize
