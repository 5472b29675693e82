#include "analyzer/html/page_drawing.h"

#include <fmt/format.h>

#include <algorithm>

namespace sepia::analyzer {

using Stroke = Drawing::Stroke;

PageDrawing::PageDrawing(const Drawing& drawing, Lanes& lanes)
    : drawing_(drawing), places_(drawing.rows().size()) {
    std::map<RowId, uint64_t> counts;
    for (const Stroke& span : drawing.spans()) ++counts[span.from.row];
    for (const Stroke& arrow : drawing.arrows()) counts.insert({{arrow.from.row, 0}, {arrow.to.row, 0}});
    for (const auto& [id, spans] : counts) {
        places_[static_cast<size_t>(id)] = rows_.size();
        rows_.push_back({id, lanes.add(drawing[id].owner), spans});
    }
}

uint64_t PageDrawing::end() const {
    uint64_t end = 0;
    for (const auto* strokes : {&drawing_.spans(), &drawing_.arrows()}) {
        for (const Stroke& stroke : *strokes) end = std::max(end, stroke.to.time / kMicrosecond + 1);
    }
    return end;
}

// Times are in nanoseconds here. The spans come first, by row, and then the arrows, the worthiest first.
void PageDrawing::write(const std::vector<uint32_t>& numbers, TextIds& labels, Payload& payload) const {
    std::vector<const Stroke*> arrows;
    for (const Stroke& arrow : drawing_.arrows()) arrows.push_back(&arrow);
    std::ranges::stable_sort(arrows, std::greater(), &Stroke::worth);

    std::vector<const Stroke*> strokes;
    std::vector<uint64_t> starts;
    for (const Stroke& span : drawing_.spans()) {
        const bool follows = !strokes.empty() && strokes.back()->from.row == span.from.row;
        starts.push_back(span.from.time - (follows ? strokes.back()->from.time : 0));
        strokes.push_back(&span);
    }
    for (const Stroke* arrow : arrows) {
        starts.push_back(arrow->from.time);
        strokes.push_back(arrow);
    }

    const auto place_of = [this](RowId id) { return places_[static_cast<size_t>(id)]; };
    TextIds details;
    payload.add_column("strokeStart", starts);
    payload.add_column("strokeLength", strokes,
                       [](const Stroke* one) { return one->to.time - one->from.time; });
    payload.add_column("strokeLabel", strokes,
                       [&](const Stroke* one) { return labels.id_of(drawing_[one->name].text); });
    payload.add_column("strokeHue", strokes,
                       [this](const Stroke* one) { return static_cast<uint64_t>(drawing_[one->name].hue); });
    payload.add_column("strokeDetails", strokes,
                       [&](const Stroke* one) { return details.id_of(one->details); });
    payload.add_column("arrowFrom", arrows, [&](const Stroke* arrow) { return place_of(arrow->from.row); });
    payload.add_column("arrowTo", arrows, [&](const Stroke* arrow) { return place_of(arrow->to.row); });
    payload.add_member("details", json_array(details.texts(), json_lines));
    payload.add_member("drawnRows", json_array(rows_, [&](const UsedRow& row) {
                           return fmt::format(R"({{"lane":{},"title":{},"spans":{}}})", numbers[row.number],
                                              json_name(drawing_[row.id].track), row.spans);
                       }));
}

}  // namespace sepia::analyzer
