#include "analyzer/exports/trace_strips.h"

#include <algorithm>

namespace sepia::analyzer {

std::optional<size_t> Strips::place(Nanoseconds start, Nanoseconds end) {
    for (size_t index = 0; index < kMost; ++index) {
        if (index == strips_.size()) strips_.emplace_back();
        auto& [open_ends, outermost] = strips_[index];
        while (!open_ends.empty() && open_ends.back() <= start) open_ends.pop_back();
        if (!open_ends.empty() && open_ends.back() < end) continue;
        if (open_ends.empty()) outermost.emplace_back(start, end);
        open_ends.push_back(end);
        return index;
    }
    return std::nullopt;
}

std::optional<Strips::Foothold> Strips::foothold(Nanoseconds time) const {
    std::optional<Foothold> best;
    Nanoseconds least_distance = UINT64_MAX;
    // Where spans overlap, an arrow is meant for the one that begins or ends closest to it.
    for (size_t index = 0; index < strips_.size(); ++index) {
        const auto& spans = strips_[index].outermost;
        const auto after = std::ranges::upper_bound(spans, std::pair(time, UINT64_MAX));
        if (after == spans.begin()) continue;
        const auto [start, end] = after[-1];
        if (time > end || std::min(time - start, end - time) >= least_distance) continue;
        least_distance = std::min(time - start, end - time);
        best = {index, time == end && end > start ? time - 1 : time};
    }
    return best;
}

}  // namespace sepia::analyzer
