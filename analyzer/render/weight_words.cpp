#include "analyzer/render/weight_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "analyzer/query/device_time.h"
#include "analyzer/render/numbers.h"
#include "common/result/heap.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

struct TimeNames {
    const char* noun;
    const char* word;
};

// By TimeKind.
constexpr TimeNames kTimeNames[] = {
    {"CPU time", "cpu"}, {"runnable time", "runnable"}, {"wait time", "wait"}, {"wall time", "wall"}};

// By HeapRole.
constexpr const char* kHeapPhrases[] = {"",      "allocated",  "at the peak",        "at the end",
                                        "freed", "freed soon", "left by its process"};

TimeNames time_names(const Series& series) {
    return is_device_time(series.event) ? TimeNames{"device time", "device"}
                                        : kTimeNames[static_cast<size_t>(series.time)];
}

}  // namespace

std::string weight_noun(const Series& series) {
    if (series.unit == Unit::nanoseconds) return time_names(series).noun;
    if (series.unit == Unit::bytes) {
        return fmt::format("{} {}",
                           memory_of(series.event) == result::Memory::heap ? "heap" : "mapped memory",
                           kHeapPhrases[static_cast<size_t>(series.event.heap)]);
    }
    return (series.unit == Unit::samples ? "samples of " : "") + series.label;
}

std::string weight_word(const Series& series) {
    if (series.unit == Unit::samples) return "samples";
    if (series.unit == Unit::nanoseconds) return time_names(series).word;
    std::string word = series.label;
    std::replace_if(
        word.begin(), word.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return word.empty() || std::isalpha(word.front()) == 0 ? "event" + word : word;
}

Style weight_style(Unit unit) {
    return unit == Unit::nanoseconds ? Style::seconds : unit == Unit::bytes ? Style::bytes : Style::count;
}

const char* weight_suffix(Unit unit) {
    return unit == Unit::nanoseconds ? "_seconds" : unit == Unit::bytes ? "_bytes" : "_count";
}

std::string format_weight(double weight, Unit unit) {
    return format_value(unit == Unit::nanoseconds ? weight / kSecond : weight, weight_style(unit));
}

std::string selection_terms(const Query& query) {
    std::vector<std::string> terms;
    terms.reserve(query.filters.size());
    for (const Filter& filter : query.filters) terms.push_back(filter_text(filter));
    const auto seconds = [](uint64_t microseconds) { return to_seconds(microseconds * kMicrosecond); };
    if (query.time.from != 0) terms.push_back(fmt::format("from {:g} s", seconds(query.time.from)));
    if (query.time.to != UINT64_MAX) terms.push_back(fmt::format("until {:g} s", seconds(query.time.to)));
    return text::join(terms, ", ");
}

}  // namespace sepia::analyzer
