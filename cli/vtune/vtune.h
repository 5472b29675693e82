// VTune's command line, translated to Sepia's commands.
#pragma once

#include "cli/parsing/command.h"

namespace sepia::cli::vtune {

int run(const Arguments& arguments);

}  // namespace sepia::cli::vtune
