// The manual page and shell completion, both derived from the tables that parse each command's options.
#pragma once

#include <string>
#include <vector>

#include "cli/parsing/command.h"

namespace sepia::cli {

// In roff. `program` is "sepia" or "collect".
std::string man_page(const std::string& program, const std::vector<Command>& commands);

// `words` is a command line up to the cursor, with the program. The answer's first line is "files",
// "directories", "command", "nothing" or "words"; after "words" come lines of a word, a tab and its meaning.
std::string complete(const Arguments& words, const std::vector<Command>& commands);

}  // namespace sepia::cli
