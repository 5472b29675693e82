// Fits command lines into a column, keeping the words that tell them apart: of a build, the file's name.
#pragma once

#include "analyzer/render/shorten.h"

namespace sepia::analyzer {

// Each text is quoted as for a shell. Words in [brackets] at its end are remarks, and are kept.
std::vector<std::string> shorten_commands(const std::vector<Name>& commands);

}  // namespace sepia::analyzer
