#include "analyzer/query/stored_totals.h"

#include "analyzer/query/event_choice.h"
#include "analyzer/query/frames.h"

namespace sepia::analyzer {

std::optional<StoredTotals> stored_totals(const Parts& parts, const Query& query) {
    const result::Part* part = parts.whole_lone_part();
    const bool is_plain = query.keys == std::vector{Key::function} && query.filters.empty() &&
                          query.time.is_everything() && query.inlined && query.weight == Weight::cpu;
    if (!is_plain || part == nullptr || part->function_totals.empty() || part->threads.empty() ||
        parts.has_ranks())
        return std::nullopt;

    StoredTotals totals{{.query = query}};
    Profile& profile = totals.profile;
    Frames frames(profile);
    frames.begin(*part);
    EventChoice events(profile);
    const std::vector<uint32_t> series_of = events.series_of(*part);
    events.finish();
    const FrameId group = frames.group_frame(0, 0, result::kNoLabel);
    std::vector<result::FunctionId> functions;  // By row.
    for (const result::FunctionTotal& stored : part->function_totals) {
        if (series_of[stored.event] == kNone) continue;
        const FrameId frame = frames.function_frame(stored.function);
        const size_t row = frame - group - 1;
        if (row == totals.rows.size()) {
            totals.rows.push_back({group, frame});
            functions.push_back(stored.function);
        }
        // Two functions that are shown as one may be on the same stack.
        if (functions[row] != stored.function) return std::nullopt;
        totals.rows[row].self += {stored.self_weight, stored.self_samples};
        totals.rows[row].total.weight += stored.total_weight;
        profile.series.front().selected += {stored.self_weight, stored.self_samples};
    }
    profile.series.front().unfiltered = profile.series.front().selected;
    frames.assign_labels();
    return totals;
}

}  // namespace sepia::analyzer
