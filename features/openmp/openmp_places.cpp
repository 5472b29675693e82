#include "features/openmp/openmp_places.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/code/outlined.h"
#include "analyzer/query/own_line.h"
#include "analyzer/query/spin.h"
#include "common/os/files.h"

namespace sepia::analyzer::openmp {

std::string Place::text() const {
    if (function.empty()) return "[unknown]";
    if (line != 0) return fmt::format("{} ({}:{})", function, os::base_name(file), line);
    return function.find("+0x") != std::string::npos ? fmt::format("{}+{:#x}", module, address)
                                                     : fmt::format("{} ({:#x})", function, address);
}

std::string Place::source_line() const {
    return source_line_text(file, line);
}

bool has_openmp(const result::Part& part) {
    return part.feature_chunks.contains(std::string_view(result::Schema<result::OpenMpTime>::kChunkKind));
}

Place place_of(const result::Part& part, uint32_t site) {
    if (site == 0) return {};
    const result::Location& location = part.locations[site - 1];
    result::SourceFrame source{location.function};
    if (location.source != result::kNoSourceFrame) {
        source = part.source_frames[location.source];
        // libgomp's site is the body's first instruction, which may be that of an inlined call.
        const result::Function& holder = part.functions[location.function];
        while (location.address == holder.start && source.inlined_at != result::kNoSourceFrame)
            source = part.source_frames[source.inlined_at];
    }
    const std::string& name = part.functions[source.function].name;
    const std::string_view origin = outlined_from(name);
    return {origin.empty() ? name : std::string(origin), part.modules[location.module].name,
            source.line == 0 ? "" : part.files[source.file].path, source.line,
            source.line == 0 ? location.address : 0};
}

Place place_of(const result::Part& part, const result::OpenMpTime& row) {
    const bool is_unknown =
        row.site == 0 || is_openmp_runtime(part.modules[part.locations[row.site - 1].module]);
    Place place = place_of(part, is_unknown && row.region != 0 ? row.region : row.site);
    // Older releases of Clang leave the function out of a body's name.
    if (place.function.starts_with(".omp_") && row.region != 0)
        place.function = place_of(part, row.region).function;
    return place;
}

const char* name_of(result::OpenMpKind kind) {
    constexpr const char* kNames[] = {"end of region", "end of region", "work",    "barrier", "taskwait",
                                      "critical",      "lock",          "ordered", "atomic"};
    return kind <= result::OpenMpKind::atomic ? kNames[static_cast<size_t>(kind)] : "";
}

RowChoice::RowChoice(const Parts& parts, const result::Part& part, const Query& query)
    : range_(query.time),
      offset_(parts.since_origin(part.run.start_realtime)),
      timeless_{.filters = query.filters, .inlined = query.inlined},
      selection_(part, timeless_),
      has_locations_(!part.locations.empty()) {}

bool RowChoice::passes_filters(const result::OpenMpTime& row) {
    if (timeless_.filters.empty()) return true;
    return has_locations_ &&
           selection_.accepts({.thread = row.thread,
                               .callers = static_cast<result::StackId>(result::StackRoot::not_collected),
                               .leaf = std::max(row.region != 0 ? row.region : row.site, 1U) - 1});
}

double RowChoice::share_of(const result::OpenMpTime& row) const {
    if (range_.is_everything()) return 1;
    const auto start = static_cast<double>(start_of(row));
    const auto length = static_cast<double>(std::max<Nanoseconds>(row.length, 1));
    const double from = std::max(start, static_cast<double>(range_.from) * kMicrosecond);
    const double to = std::min(start + length, static_cast<double>(range_.to) * kMicrosecond);
    return std::clamp((to - from) / length, 0.0, 1.0);
}

}  // namespace sepia::analyzer::openmp
