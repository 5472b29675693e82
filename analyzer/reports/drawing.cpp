#include "analyzer/reports/drawing.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/numbers.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kSpansForEachArrow = 4;

Nanoseconds saturated_nanoseconds(uint64_t microseconds) {
    return std::min(microseconds, UINT64_MAX / kMicrosecond) * kMicrosecond;
}

}  // namespace

RowOwner owner_of(const result::Part& part, result::ThreadId id) {
    const result::Thread& thread = part.threads[id];
    const result::Process& process = part.processes[thread.process];
    return {part.run.rank, part.run.host, process.pid, thread.tid, process.name, thread.name};
}

Drawing::Drawing(TimeRange range, uint64_t most, std::function<bool(const RowOwner&)> shows)
    : from_(saturated_nanoseconds(range.from)),
      to_(saturated_nanoseconds(range.to)),
      shows_(std::move(shows)),
      spans_{.most = most},
      arrows_{.most = most / kSpansForEachArrow} {}

RowId Drawing::row(const RowOwner& owner, const std::string& track) {
    const auto [entry, is_new] = row_ids_.try_emplace(
        {owner.rank, owner.pid, owner.tid, owner.tid == 0 ? owner.name : "", track}, RowId(rows_.size()));
    if (is_new) rows_.push_back({owner, track, shows_(owner)});
    return entry->second;
}

NameId Drawing::name(const std::string& text, Hue hue) {
    const auto [entry, is_new] = name_ids_.try_emplace({text, hue}, NameId(names_.size()));
    if (is_new) names_.push_back({text, hue});
    return entry->second;
}

void Drawing::keep(Strokes& strokes, Stroke stroke) {
    stroke.order = count_++;
    strokes.kept.push_back(std::move(stroke));
    if (strokes.kept.size() / 2 > strokes.most) drop_shortest(strokes);
}

// Of equals the first stay, so that equal spans without end never raise the work.
void Drawing::drop_shortest(Strokes& strokes) {
    if (strokes.kept.size() <= strokes.most) return;
    const auto first_dropped = strokes.kept.begin() + static_cast<ptrdiff_t>(strokes.most);
    std::ranges::nth_element(strokes.kept, first_dropped, {},
                             [](const Stroke& stroke) { return std::pair(~stroke.worth, stroke.order); });
    strokes.bar = std::max(strokes.bar, std::min(first_dropped->worth, UINT64_MAX - 1) + 1);
    strokes.dropped += strokes.kept.size() - strokes.most;
    strokes.kept.resize(strokes.most);
}

void Drawing::finish() {
    for (Strokes* strokes : {&spans_, &arrows_}) drop_shortest(*strokes);
    // Half an arrow would point at the wrong time.
    std::erase_if(arrows_.kept,
                  [this](const Stroke& arrow) { return arrow.from.time < from_ || arrow.to.time > to_; });
    std::ranges::sort(arrows_.kept, {},
                      [](const Stroke& arrow) { return std::pair(arrow.from.time, arrow.order); });
    for (Stroke& span : spans_.kept) {
        span.from.time = std::max(span.from.time, from_);
        span.to.time = std::min(span.to.time, to_);
    }
    // Of two that coincide, the outer one was longer before the cut, or else ended, and came, later.
    std::ranges::sort(spans_.kept, {}, [](const Stroke& span) {
        return std::tuple(span.from.row, span.from.time, ~span.to.time, ~span.worth, ~span.order);
    });
}

std::vector<std::string> Drawing::limits() const {
    std::vector<std::string> sentences = other_limits_;
    if (spans_.dropped != 0) {
        sentences.push_back(
            fmt::format("Of {} traced calls and other spans, the timeline has the {} longest, and so all "
                        "from {:g} ms on.",
                        format_count(spans_.dropped + spans_.kept.size()), format_count(spans_.kept.size()),
                        static_cast<double>(spans_.bar) / 1e6));
    }
    if (arrows_.dropped != 0) {
        sentences.push_back(fmt::format("Of {} arrows, the timeline has the {} at the longest spans.",
                                        format_count(arrows_.dropped + arrows_.kept.size()),
                                        format_count(arrows_.kept.size())));
    }
    return sentences;
}

}  // namespace sepia::analyzer
