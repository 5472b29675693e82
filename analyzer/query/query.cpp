#include "analyzer/query/query.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/os/error.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

// In the order of Key.
std::vector<std::string> key_names() {
    return {"function", "module", "source-file", "source-line", "thread", "thread-name", "process",
            "cpu",      "cgroup", "rank",        "task",        "label",  "stack"};
}

std::string plain_name(std::string_view typed) {
    std::string name = text::lower_case(text::trim(typed));
    std::replace(name.begin(), name.end(), '_', '-');
    return name;
}

// Any other name is a label's, which only the result can confirm. "field:cpu" is the label, not the key.
Filter parse_key(std::string_view typed) {
    constexpr std::string_view kLabelPrefix = "field:";
    typed = text::trim(typed);
    const std::vector<std::string> names = key_names();
    const auto match = std::find(names.begin(), names.end(), plain_name(typed));
    const auto key = match == names.end() ? Key::label : static_cast<Key>(match - names.begin());
    if (key != Key::label) return {key};
    if (plain_name(typed).starts_with(kLabelPrefix)) typed.remove_prefix(kLabelPrefix.size());
    if (typed.empty()) throw Error(text::unknown_name("key", typed, fixed_key_names()));
    return {.key = key, .label = std::string(typed)};
}

std::optional<uint64_t> parse_time(std::string_view typed, uint64_t if_empty) {
    if (text::trim(typed).empty()) return if_empty;
    const auto seconds = text::parse_real(text::trim(typed));
    if (!seconds || *seconds < 0) return std::nullopt;
    return std::llround(std::min(*seconds, 1e12) * 1e6);
}

}  // namespace

bool Query::has(Key key) const {
    return std::find(keys.begin(), keys.end(), key) != keys.end();
}

bool Query::has_code_key() const {
    return std::any_of(keys.begin(), keys.end(), is_code_key);
}

bool Query::has_sample_key() const {
    return !std::all_of(keys.begin(), keys.end(), is_code_key);
}

std::string key_name(Key key) {
    return key_names()[static_cast<size_t>(key)];
}

std::vector<std::string> weight_names() {
    return {"cpu", "samples", "wait", "wall", "allocated", "peak", "live"};
}

bool names_label(std::string_view typed, std::string_view key) {
    return typed.size() == key.size() && plain_name(typed) == plain_name(key);
}

std::vector<std::string> fixed_key_names() {
    std::vector<std::string> names = key_names();
    names.erase(names.begin() + static_cast<int>(Key::label));
    return names;
}

std::string filter_text(const Filter& filter) {
    return (filter.key == Key::label ? filter.label : key_name(filter.key)) + (filter.negated ? "!=" : "=") +
           filter.pattern;
}

void add_keys(std::string_view typed, Query& query) {
    for (const std::string_view name : text::split(typed, ',')) {
        const Filter parsed = parse_key(name);
        if (parsed.key == Key::stack) {
            throw Error(
                "'stack' is a key for --filter alone. To group by stack, run: sepia report callstacks");
        }
        if (!query.has(parsed.key)) query.keys.push_back(parsed.key);
        if (parsed.key == Key::label &&
            std::count(query.labels.begin(), query.labels.end(), parsed.label) == 0)
            query.labels.push_back(parsed.label);
    }
}

Filter parse_filter(std::string_view typed) {
    const size_t equals = typed.find('=');
    if (equals == std::string_view::npos || equals == 0) {
        throw Error(
            fmt::format("--filter takes KEY=VALUE or KEY!=VALUE, such as module=libc*, not '{}'", typed));
    }
    const bool negated = typed[equals - 1] == '!';
    Filter filter = parse_key(typed.substr(0, equals - (negated ? 1 : 0)));
    filter.pattern = typed.substr(equals + 1);
    filter.negated = negated;
    return filter;
}

TimeRange parse_time_range(std::string_view typed) {
    const std::vector<std::string_view> ends = text::split(typed, ':');
    const auto from = parse_time(ends.front(), 0);
    const auto to = parse_time(ends.back(), UINT64_MAX);
    if (ends.size() != 2 || !from || !to) {
        throw Error(fmt::format(
            "--time-filter takes FROM:TO in seconds from the start, such as 0.5:2, 3: or :10, not '{}'",
            typed));
    }
    if (*from >= *to) throw Error(fmt::format("--time-filter {} is empty: FROM must be less than TO", typed));
    return {*from, *to};
}

}  // namespace sepia::analyzer
