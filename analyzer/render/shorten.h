// Fits long names into a column, while different ones stay different.
#pragma once

#include <string>
#include <vector>

#include "analyzer/render/report.h"

namespace sepia::analyzer {

struct Name {
    std::string text;  // Printable.
    size_t width = 0;  // The room for it.
};

std::vector<std::string> shorten(const std::vector<Name>& names, Style style);

}  // namespace sepia::analyzer
