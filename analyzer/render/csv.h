// One text field of a CSV file.
#pragma once

#include <string>
#include <string_view>

namespace sepia::analyzer {

// Printable, quoted where it has to be, and never a spreadsheet's formula.
std::string csv_text(std::string_view raw, std::string_view delimiter = ",");

}  // namespace sepia::analyzer
