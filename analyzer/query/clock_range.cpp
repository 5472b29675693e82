#include "analyzer/query/clock_range.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr double kLatestSeconds = 9e9;

std::optional<double> seconds_before(std::string_view text) {
    if (text.ends_with("ago")) text = text::trim(text.substr(0, text.size() - 3));
    if (text.starts_with('-')) text.remove_prefix(1);
    for (const auto& [unit, seconds] : {std::pair{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}}) {
        if (!text.ends_with(unit)) continue;
        if (const auto count = text::parse_real(text.substr(0, text.size() - 1))) return *count * seconds;
    }
    return std::nullopt;
}

std::optional<double> calendar_seconds(std::string text, time_t now) {
    const bool is_utc = text.ends_with('z');
    if (is_utc) text.pop_back();
    std::replace(text.begin(), text.end(), 't', ' ');
    for (const char* format : {"%Y-%m-%d %H:%M", "%H:%M", "%Y-%m-%d"}) {
        tm fields{};
        is_utc ? ::gmtime_r(&now, &fields) : ::localtime_r(&now, &fields);
        fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
        const char* rest = ::strptime(text.c_str(), format, &fields);
        if (rest == nullptr) continue;
        const auto seconds = *rest == '\0' ? 0.0 : *rest == ':' ? text::parse_real(rest + 1) : std::nullopt;
        if (!seconds || *seconds < 0 || *seconds >= 61) return std::nullopt;
        fields.tm_isdst = -1;
        return static_cast<double>(is_utc ? ::timegm(&fields) : ::mktime(&fields)) + *seconds;
    }
    return std::nullopt;
}

}  // namespace

Nanoseconds parse_clock_time(std::string_view typed, Nanoseconds now) {
    const std::string text = text::lower_case(text::trim(typed));
    std::optional<double> seconds;
    if (text.starts_with('@')) {
        seconds = text::parse_real(text.substr(1));
    } else if (const auto before = seconds_before(text)) {
        seconds = to_seconds(now) - *before;
    } else {
        seconds = calendar_seconds(text, static_cast<time_t>(now / kSecond));
    }
    if (!seconds) {
        throw Error(fmt::format(
            "'{}' is no time. Write '2026-01-31 14:05', '14:05:30', or 10m for ten minutes ago.", typed));
    }
    return static_cast<Nanoseconds>(std::clamp(*seconds, 0.0, kLatestSeconds) * 1e6) * kMicrosecond;
}

}  // namespace sepia::analyzer
