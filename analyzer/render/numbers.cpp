#include "analyzer/render/numbers.h"

#include <fmt/format.h>

#include <cmath>

#include "common/text/bytes.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

std::string format_real(double real, Style style) {
    if (!std::isfinite(real)) return "";
    if (style == Style::seconds) return format_seconds(real);
    if (style == Style::bytes) return text::format_bytes(real);
    if (style == Style::percent) return format_percent(real);
    if (style == Style::count && real >= 0 && real < 1e19) return format_count(std::round(real));
    return fmt::format("{:.2f}", real);
}

}  // namespace

std::string format_count(uint64_t count) {
    std::string digits = std::to_string(count);
    for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
    return digits;
}

std::string format_seconds(double seconds) {
    return seconds > 0 && seconds < 0.0005 ? "<0.001 s" : fmt::format("{:.3f} s", seconds);
}

std::string format_percent(double percent) {
    if (percent > 0 && percent < 0.05) return "<0.1%";
    return fmt::format("{:.1f}%", percent > 99.9 && percent < 100 ? 99.9 : percent);
}

std::string counted(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_value(const Value& value, Style style) {
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
    if (const auto* real = std::get_if<double>(&value)) return format_real(*real, style);
    if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "yes" : "no";
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) return text::join(*list, ", ");
    const auto* count = std::get_if<uint64_t>(&value);
    if (count == nullptr) return "";
    if (style == Style::bytes) return text::format_bytes(*count);
    return style == Style::count ? format_count(*count) : std::to_string(*count);
}

}  // namespace sepia::analyzer
