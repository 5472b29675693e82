// Lays a table out in aligned columns that fit the screen.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/render/output.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// Select Graphic Rendition parameters.
inline constexpr std::string_view kBold = "1";
inline constexpr std::string_view kFaint = "2";
inline constexpr std::string_view kBoldYellow = "1;33";

std::string painted(std::string_view text, std::string_view rendition, const Screen& screen);

// On a screen narrower than a pipe's, a last column that would be unreadable goes below the others, and a
// phrase wraps. So a row may take several lines. Returns the line on which each row starts, counted from the
// first of the titles. Writes nothing for a table without rows or titles.
std::vector<size_t> write_text_table(const Table& table, Output& output);

}  // namespace sepia::analyzer
