// The fields of one line of `perf stat -x`, and its numbers in any locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sepia::collector {

using Fields = std::vector<std::string>;

// Without quotes and padding. perf does not quote the commas of "cpu/event=1,umask=2/", which stays whole.
Fields split_stat_fields(std::string_view line, char separator);

bool is_digits(std::string_view text);

// Digits, with any signs that numbers are written with.
bool is_numeral(std::string_view text);

// With a decimal point or comma, and perhaps groups of thousands. Throws Error for "1,234" and "1.234" unless
// the number must be `whole`.
long double read_numeral(std::string_view text, bool whole);

// Spreadsheets and PowerShell save UTF-16. Other text is returned as it is.
std::string from_utf16(std::string_view bytes);

}  // namespace sepia::collector
