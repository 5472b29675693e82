// The actions of VTune's command line that need more than a line of translation.
#pragma once

#include "cli/vtune/invocation.h"

namespace sepia::cli::vtune {

int collect(const Invocation& invocation);
int report(const Invocation& invocation);

// Adds names and lines to `result`, from the -search-dir directories too.
int finalize(const Invocation& invocation, const std::string& result, bool quiet);

}  // namespace sepia::cli::vtune
