// Names are any bytes at all. These functions make them safe to show, and measure them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sepia::analyzer {

// Spells each byte of invalid UTF-8 as \xNN.
std::string valid_utf8(std::string_view bytes);

// Likewise, and also control characters and those that break or reorder a line.
std::string printable(std::string_view bytes);

// The terminal columns that printable text takes.
size_t display_width(std::string_view text);

// As many whole characters from the start, or from the end, as fit in `width` columns.
std::string_view head(std::string_view text, size_t width);
std::string_view tail(std::string_view text, size_t width);

// Breaks printable text at spaces, or anywhere in a word that is too long. There is always a line.
std::vector<std::string_view> wrapped(std::string_view text, size_t width);

constexpr bool is_continuation(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

}  // namespace sepia::analyzer
