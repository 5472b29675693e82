// Draws regions, each thread's work in them, and waits, on the timeline.
#include <fmt/format.h>

#include <map>

#include "analyzer/render/numbers.h"
#include "analyzer/reports/drawing.h"
#include "common/result/feature_table.h"
#include "features/openmp/openmp_places.h"
#include "features/openmp/openmp_report.h"

namespace sepia::analyzer::openmp {
namespace {

NameId span_name(const result::Part& part, const result::OpenMpTime& row, Drawing& drawing) {
    const std::string place = place_of(part, row).text();
    if (row.is_region()) return drawing.name("parallel " + place, Hue::by_name);
    return drawing.name(fmt::format("{} in {}", name_of(row.kind), place),
                        row.kind == result::OpenMpKind::work      ? Hue::work
                        : row.kind == result::OpenMpKind::barrier ? Hue::together
                                                                  : Hue::wait);
}

std::string span_details(const result::OpenMpTime& row) {
    if (row.form == result::OpenMpForm::unfinished) return "It had not ended.";
    if (!row.is_region() || row.team == 0) return "";
    return fmt::format("{}; {} imbalance at its end", counted(row.team, "thread"),
                       format_percent(percent_of(row.gain, row.time)));
}

}  // namespace

void draw_constructs(const Parts& parts, const Query& query, Drawing& drawing) {
    parts.for_each([&](const result::Part& part) {
        if (!has_openmp(part)) return;
        const RowChoice choice(parts, part, query);
        std::map<result::ThreadId, RowId> rows;
        std::map<std::tuple<result::OpenMpKind, uint32_t, uint32_t>, NameId> names;
        for (const result::OpenMpTime& row : result::read_rows<result::OpenMpTime>(part)) {
            if (row.form == result::OpenMpForm::sum || row.kind > result::OpenMpKind::atomic ||
                row.length == 0)
                continue;
            const auto [track, is_new_track] = rows.try_emplace(row.thread);
            if (is_new_track) track->second = drawing.row(owner_of(part, row.thread), "OpenMP");
            const Nanoseconds start = choice.start_of(row);
            if (!drawing.wants_span(track->second, start, start + row.length)) continue;
            const auto [name, is_new_name] = names.try_emplace({row.kind, row.site, row.region});
            if (is_new_name) name->second = span_name(part, row, drawing);
            drawing.add_span(track->second, start, start + row.length, name->second, span_details(row));
        }
    });
}

}  // namespace sepia::analyzer::openmp
