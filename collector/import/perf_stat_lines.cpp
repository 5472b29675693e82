#include "collector/import/perf_stat_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "collector/import/perf_stat_fields.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr size_t kLongestLine = 4096;
constexpr const char* kAdvice = "Record it again with: LC_ALL=C perf stat -x, -o FILE ...";

using Rest = std::span<const std::string>;

std::optional<StatLine::Status> absence(const std::string& field) {
    if (!field.starts_with('<')) return std::nullopt;
    const std::string lower = text::lower_case(field);
    if (lower == "<not counted>") return StatLine::Status::not_counted;
    if (lower == "<not supported>") return StatLine::Status::not_supported;
    return std::nullopt;
}

bool is_value(const std::string& field) {
    return is_numeral(field) || absence(field);
}

bool is_word(const std::string& field) {
    return !field.empty() &&
           (std::isalpha(static_cast<unsigned char>(field.front())) != 0 || field.front() == '_');
}

// "S0", "S0-D0-C1", "S0-D0-L3-ID0" or "N0": the number of CPUs follows it.
bool is_aggregate(const std::string& field) {
    return field.size() > 1 && std::string_view("SNsn").find(field.front()) != std::string_view::npos &&
           is_digits(field.substr(1, field.find('-') - 1));
}

bool is_cpu(const std::string& field) {
    return text::lower_case(field).starts_with("cpu") && is_digits(std::string_view(field).substr(3));
}

struct Layout {
    size_t value = 0;
    size_t event = 0;
};

std::optional<Layout> find_layout(const Fields& fields) {
    for (size_t at = 0; at + 2 < fields.size(); ++at) {
        const std::string& unit = fields[at + 1];
        if (is_value(fields[at]) && (unit.empty() || is_word(unit)) && is_word(fields[at + 2]))
            return Layout{at, at + 2};
    }
    // Old versions of perf have no column of units. A thread's name follows the time, and ends in its id.
    for (size_t at = 0; at + 1 < fields.size() && !fields[at].empty(); ++at) {
        const std::string& name = fields[at + 1];
        const bool is_place =
            is_cpu(name) || is_aggregate(name) || is_digits(name.substr(name.rfind('-') + 1));
        const bool is_unit = name == "msec" || name == "ns";
        if (is_value(fields[at]) && is_word(name) && !is_place && !is_unit) return Layout{at, at + 1};
    }
    return std::nullopt;
}

// A second metric of the line before has a line of its own, with the counter's columns left empty.
bool is_metric_line(const Fields& fields) {
    const auto first_gap = std::find(fields.begin(), fields.end(), "");
    return fields.end() - first_gap >= 2 && first_gap[1].empty() &&
           (first_gap == fields.begin() || std::any_of(first_gap, fields.end(), is_numeral) ||
            fields.end() - first_gap >= 4);
}

class LineReader {
public:
    LineReader(char separator, StatLine& line) : splits_decimals_(separator == ','), line_(line) {}

    // False for a line of --summary, which repeats the intervals.
    bool read(const Fields& fields, Layout layout) {
        if (layout.event - layout.value == 2) line_.unit = fields[layout.value + 1];
        line_.event = fields[layout.event];
        if (text::lower_case(fields.front()) == "summary") return false;
        read_value(read_place(read_time(Rest(fields).first(layout.value))), fields[layout.value]);
        read_times(Rest(fields).subspan(layout.event + 1));
        return true;
    }

private:
    Rest read_time(Rest before) {
        if (before.empty() || !is_numeral(before[0])) return before;
        std::string seconds = before[0];
        size_t used = 1;
        if (splits_decimals_ && is_digits(seconds)) {
            const bool place_follows = before.size() > 1 && !is_numeral(before[1]);
            const bool fraction_follows = before.size() > 1 && before[1].size() == 9 && is_digits(before[1]);
            if (!place_follows && !fraction_follows) return before;
            if (fraction_follows) seconds.append(".").append(before[used++]);
        }
        std::replace(seconds.begin(), seconds.end(), ',', '.');
        const auto time = text::parse_real(seconds);
        if (!time || *time > 1e9) throw Error(fmt::format("'{}' is not a time in seconds", seconds));
        line_.time = std::llround(*time * kSecond);
        return before.subspan(used);
    }

    Rest read_place(Rest before) {
        while (!before.empty() && !is_numeral(before[0])) {
            const bool has_cpu_count = is_aggregate(before[0]) && before.size() > 1 && is_digits(before[1]);
            line_.place += before[0];
            before = before.subspan(has_cpu_count ? 2 : 1);
        }
        return before;
    }

    void read_value(Rest before, std::string value) {
        // perf prints two decimals, or once six, and only for an event with a unit.
        const bool is_fraction = splits_decimals_ && before.size() == 1 && is_digits(before[0]) &&
                                 is_digits(value) && (value.size() == 2 || value.size() == 6) &&
                                 !line_.unit.empty();
        if (is_fraction) {
            value = fmt::format("{}.{}", before[0], value);
        } else if (!before.empty()) {
            throw Error(fmt::format("'{},{}' may be one count or several columns",
                                    text::join({before.begin(), before.end()}, ","), value));
        }
        line_.status = absence(value).value_or(StatLine::Status::counted);
        if (line_.status == StatLine::Status::counted)
            line_.value = read_numeral(value, line_.unit.empty() || line_.unit == "ns");
    }

    void read_times(Rest after) {
        if (!after.empty() && !is_numeral(after[0]) && !after[0].ends_with('%')) {
            if (!after[0].empty()) line_.place.append(" ").append(after[0]);  // A cgroup.
            after = after.subspan(1);
        }
        // The spread of --repeat.
        if (splits_decimals_ && after.size() > 1 && is_digits(after[0]) && after[1].size() == 3 &&
            after[1].ends_with('%'))
            after = after.subspan(1);
        if (!after.empty() && after[0].ends_with('%')) after = after.subspan(1);
        if (after.size() < 2 || after[0].empty() || after[1].empty()) return;

        line_.running = static_cast<Nanoseconds>(read_numeral(after[0], true));
        std::string percent = after[1].substr(0, after[1].find('%'));
        if (splits_decimals_ && is_digits(percent) && percent != "100" && after.size() > 2 &&
            after[2].size() == 2 && is_digits(after[2])) {
            percent.append(".").append(after[2]);
        }
        std::replace(percent.begin(), percent.end(), ',', '.');
        line_.percent = text::parse_real(text::trim(percent)).value_or(-1);
        if (line_.percent < 0 || line_.percent > 101)
            throw Error(fmt::format("'{}' should be the share of time counted, from 0 to 100", after[1]));
    }

    const bool splits_decimals_;  // A decimal comma would have been taken for a separator.
    StatLine& line_;
};

void refuse_other_formats(std::string_view text, const std::string& name) {
    const char* what = nullptr;
    if (text.find("Performance counter stats for") != std::string_view::npos)
        what = "perf stat's table for reading";
    if (text.find("\"counter-value\"") != std::string_view::npos) what = "the output of perf stat -j";
    if (text.find('\0') != std::string_view::npos) what = "a binary file";
    if (what != nullptr)
        throw Error(fmt::format("{} is {}, not the output of perf stat -x. {}", name, what, kAdvice));
}

// The one with which most of the first lines make sense.
char find_separator(const std::vector<std::string_view>& lines) {
    constexpr size_t kEnough = 50;
    char best = ',';
    size_t most = 0;
    for (const char separator : {'\t', ';', '|', ','}) {
        size_t understood = 0;
        for (size_t index = 0; index < lines.size() && understood < kEnough; ++index) {
            const std::string_view line = lines[index].substr(0, kLongestLine);
            if (line.find(separator) != std::string_view::npos &&
                find_layout(split_stat_fields(line, separator)))
                ++understood;
        }
        if (understood > most) best = separator;
        most = std::max(most, understood);
    }
    return best;
}

// What a spreadsheet saves in place of a value, in any language: "#DIV/0!", "#N/A", "#WERT!", "Err:502".
bool is_error_value(const std::string& field) {
    if (field.starts_with("Err:")) return is_digits(std::string_view(field).substr(4));
    if (!field.starts_with('#') || field.size() < 3 ||
        field.find_first_of(" abcdefghijklmnopqrstuvwxyz") != std::string::npos)
        return false;
    return field.find_first_of("!?/") != std::string::npos || field == "#NV" || field == "#GETTING_DATA";
}

// The first field that a spreadsheet has spoilt, or the end. It fills a column that is too narrow with '#'.
Fields::const_iterator find_spoilt(const Fields& fields) {
    const bool has_name = std::any_of(fields.begin(), fields.end(), is_word);
    return std::find_if(fields.begin(), fields.end(), [&](const std::string& field) {
        return is_error_value(field) ||
               (has_name && !field.empty() && field.find_first_not_of('#') == std::string::npos &&
                field.size() > 1);
    });
}

bool is_comment(std::string_view content, char separator) {
    if (!content.starts_with('#') && !content.starts_with("\"#")) return false;
    const Fields fields = split_stat_fields(content.substr(0, kLongestLine), separator);
    return find_spoilt(fields) != fields.begin();
}

// In the columns of metrics it does no harm, since those are not read.
void refuse_spoilt(const Fields& fields, std::optional<Layout> layout) {
    const auto spoilt = find_spoilt(fields);
    if (spoilt == fields.end()) return;
    const Fields before(fields.begin(), spoilt);
    if (layout ? before.size() > layout->event + 2 : is_metric_line(before)) return;
    throw Error(fmt::format("'{}' is a spreadsheet's error, where a figure or a name should be", *spoilt));
}

// False for a line that holds no count.
bool read_line(std::string_view text, char separator, StatLine& line, std::vector<size_t>& skipped) {
    if (text.size() > kLongestLine) throw Error(fmt::format("it is longer than {} characters", kLongestLine));
    const Fields fields = split_stat_fields(text, separator);
    const auto layout = find_layout(fields);
    refuse_spoilt(fields, layout);
    if (layout) return LineReader(separator, line).read(fields, *layout);
    const bool has_event = fields.size() > 3 && fields[1].empty() && is_word(fields[2]);
    if (has_event) throw Error(fmt::format("'{}' is not a count", fields[0]));
    if (is_metric_line(fields)) return false;
    if (fields.size() > 1 && (is_value(fields[0]) || is_cpu(fields[0])))
        throw Error("it has no count with an event's name");
    skipped.push_back(line.number);
    return false;
}

}  // namespace

StatLines read_stat_lines(std::string_view bytes, const std::string& name) {
    const std::string text = from_utf16(bytes);
    refuse_other_formats(text, name);
    const std::vector<std::string_view> lines = text::lines(text);
    const char separator = find_separator(lines);

    StatLines found;
    uint32_t run = 0;
    for (size_t index = 0; index < lines.size(); ++index) {
        const std::string_view content = text::trim(lines[index]);
        if (content.empty()) continue;
        if (is_comment(content, separator)) {
            const bool starts_run = text::lower_case(content).find("# started on") != std::string::npos;
            if (starts_run && !found.lines.empty() && found.lines.back().run == run) ++run;
            continue;
        }
        StatLine line{.number = index + 1, .run = run};
        try {
            if (read_line(lines[index], separator, line, found.skipped))
                found.lines.push_back(std::move(line));
        } catch (const Error& error) {
            throw Error(fmt::format("{}, line {}: {}. {}", name, index + 1, error.what(), kAdvice));
        }
    }
    if (found.lines.empty())
        throw Error(fmt::format("{} holds no counts of perf stat -x. {}", name, kAdvice));
    return found;
}

}  // namespace sepia::collector
