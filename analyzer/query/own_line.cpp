#include "analyzer/query/own_line.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/own_code.h"

namespace sepia::analyzer {

std::string source_line_text(const std::string& path, uint32_t line) {
    return path.empty() || line == 0 ? "" : fmt::format("{}:{}", path, line);
}

OwnLine own_line_of(const Profile& profile, FrameId id) {
    const Frame& frame = profile.frames[id];
    return {frame.function == kNone ? "" : profile.functions[frame.function].label,
            frame.file == kNone ? "" : source_line_text(profile.files[frame.file], frame.line)};
}

OwnLine heaviest_own_line(const Parts& parts, Query query) {
    query.keys = {Key::function, Key::source_line};
    query.labels.clear();
    query.every_event = false;
    query.callers = Callers::merged;
    const Profile profile = run_query(parts, query);
    const std::vector<bool> is_system = system_frames(parts, profile);
    std::vector<FrameId> charged;
    std::vector<uint64_t> weights(profile.frames.size());
    for (const auto& [parent, id] : profile.nodes) {
        const Frame& frame = profile.frames[id];
        const bool is_own =
            frame.function != kNone && !is_system[id] &&
            !is_stand_in(profile.modules[frame.module].row, profile.functions[frame.function].row);
        const uint64_t weight = profile.series.front().self[charged.size()].weight;
        charged.push_back(is_own ? id : parent == kNone ? kNone : charged[parent]);
        if (charged.back() != kNone) weights[charged.back()] += weight;
    }
    const auto most = std::ranges::max_element(weights);
    return most == weights.end() || *most == 0 ? OwnLine() : own_line_of(profile, most - weights.begin());
}

}  // namespace sepia::analyzer
