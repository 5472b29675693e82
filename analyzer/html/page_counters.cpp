#include "analyzer/html/page_counters.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace sepia::analyzer {
namespace {

constexpr size_t kCounterSteps = 5000;

}  // namespace

std::vector<CounterPoint> thinned(const std::vector<CounterPoint>& points, TimeRange extent) {
    auto first = std::ranges::upper_bound(points, extent.from, {}, &CounterPoint::microseconds);
    if (first != points.begin()) --first;
    const auto last =
        std::ranges::lower_bound(first, points.end(), extent.to, {}, &CounterPoint::microseconds);
    if (static_cast<size_t>(last - first) <= 3 * kCounterSteps) return {first, last};

    const uint64_t step = (extent.to - extent.from) / kCounterSteps + 1;
    std::vector<CounterPoint> kept;
    while (first != last) {
        const auto end = std::ranges::lower_bound(first, last, first->microseconds + step, {},
                                                  &CounterPoint::microseconds);
        const auto [lowest, highest] = std::ranges::minmax_element(first, end, {}, &CounterPoint::value);
        // The last one holds on after the step.
        for (const auto point : {std::min(lowest, highest), std::max(lowest, highest), end - 1}) {
            if (kept.empty() || kept.back() != *point) kept.push_back(*point);
        }
        first = end;
    }
    return kept;
}

void write_counters(const std::vector<CounterTrack>& tracks, TimeRange extent, Payload& payload) {
    const auto time_json = [](const CounterPoint& point) { return std::to_string(point.microseconds); };
    const auto value_json = [](const CounterPoint& point) {
        return point.value && std::isfinite(*point.value) ? fmt::format("{:.7g}", *point.value) : "null";
    };
    const auto track_json = [&](const CounterTrack& track) {
        const std::vector<CounterPoint> points = thinned(track.points, extent);
        return fmt::format(R"({{"name":{},"unit":"{}","times":{},"values":{}}})", json_name(track.name),
                           name_of(track.unit), json_array(points, time_json),
                           json_array(points, value_json));
    };
    payload.add_member(
        "counters",
        json_array(std::span(tracks).first(std::min(tracks.size(), kMostCounterTracks)), track_json));
}

}  // namespace sepia::analyzer
