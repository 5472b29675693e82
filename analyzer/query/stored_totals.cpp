#include "analyzer/query/stored_totals.h"

#include "analyzer/query/device_time.h"
#include "analyzer/query/event_choice.h"
#include "analyzer/query/frames.h"
#include "analyzer/query/spin.h"
#include "analyzer/query/totals_in_range.h"
#include "common/result/heap.h"

namespace sepia::analyzer {

std::optional<StoredTotals> stored_totals(const Parts& parts, const Query& query) {
    const result::Part* part = parts.whole_lone_part();
    const bool is_plain = query.keys == std::vector{Key::function} && query.filters.empty() &&
                          query.inlined && query.weight == Weight::cpu && parts.charging().own.empty();
    if (!is_plain || part == nullptr || part->function_totals.empty() || part->threads.empty() ||
        parts.has_ranks() || has_heap(*part) || query.event == kDeviceTime ||
        (knows_spin(*part) && !SpinCode(*part).is_all_effective()))
        return std::nullopt;

    StoredTotals totals{{.query = query}};
    Profile& profile = totals.profile;
    Frames frames(profile);
    frames.begin(*part);
    EventChoice events(profile);
    const std::vector<uint32_t> series_of = events.series_of(*part);
    events.finish();
    const FrameId group = frames.group_frame(0, 0, result::kNoLabel);
    Series& series = profile.series.front();
    std::vector<bool> is_counted;
    for (result::EventId id = 0; id < series_of.size(); ++id) {
        is_counted.push_back(series_of[id] != kNone);
        // A range of time cuts a wait in two.
        if (is_counted.back() && is_wait(part->events[id]) && !query.time.is_everything())
            return std::nullopt;
    }
    std::vector<result::FunctionTotal> by_function(part->functions.size());
    for (const result::FunctionTotal& stored : part->function_totals) {
        if (!is_counted[stored.event]) continue;
        result::FunctionTotal& sum = by_function[stored.function];
        sum = {0, stored.function, sum.self_samples + stored.self_samples,
               sum.self_weight + stored.self_weight, sum.total_weight + stored.total_weight};
        series.unfiltered += {stored.self_weight, stored.self_samples};
    }
    if (!query.time.is_everything())
        by_function = totals_in_range(*part, is_counted, std::move(by_function), query.time);

    for (const result::FunctionTotal& sum : by_function) {
        if (sum.self_samples == 0 && sum.total_weight == 0) continue;
        const FrameId frame = frames.function_frame(sum.function);
        // Two functions that are shown as one may be on the same stack.
        if (frame - group - 1 != totals.rows.size()) return std::nullopt;
        totals.rows.push_back({group, frame, {sum.self_weight, sum.self_samples}, {sum.total_weight}});
        series.selected += {sum.self_weight, sum.self_samples};
    }
    if (series.selected.samples == 0) return std::nullopt;  // The long way says why.
    frames.assign_labels();
    return totals;
}

}  // namespace sepia::analyzer
