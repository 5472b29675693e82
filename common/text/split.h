// Taking text apart: lines, fields and numbers.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sepia::text {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// Keeps empty fields.
std::vector<std::string_view> split(std::string_view text, char separator);

// Removes the text up to `separator`, and that too.
std::string_view take_until(std::string_view& text, char separator);

// Runs of anything but white space.
std::vector<std::string_view> words(std::string_view text);

// Lines without their ends (LF, CRLF or CR), and without a leading UTF-8 byte order mark.
std::vector<std::string_view> lines(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

// Nothing unless the whole text is one integer that fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
    Integer value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return value;
}

// Nothing unless the whole text is one finite number.
std::optional<double> parse_real(std::string_view text);

}  // namespace sepia::text
