#include "common/finalize/merge.h"

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>

#include "common/finalize/function_table.h"

namespace sepia::finalize {
namespace {

using namespace result;

constexpr uint32_t kUnknown = UINT32_MAX;

// How much is known of a location.
struct Detail {
    bool named = false;
    bool has_line = false;
    size_t frames = 0;
};

Detail detail_of(const Part& part, const Location& location) {
    Detail detail{.named = part.functions[location.function].named};
    for (SourceFrameId id = location.source; id != kNoSourceFrame; id = part.source_frames[id].inlined_at) {
        detail.has_line |= part.source_frames[id].line != 0;
        ++detail.frames;
    }
    return detail;
}

Detail detail_of(const Findings& findings, const Findings::Place& place) {
    Detail detail{.named = findings.functions[place.function].named, .frames = place.frames.size()};
    for (const auto& frame : place.frames) detail.has_line |= frame.line != 0;
    return detail;
}

class Merge {
public:
    explicit Merge(Part& part) : part_(part), kept_functions_(part.functions.size(), kUnknown) {}

    void add_module(ModuleId module, const std::vector<LocationId>& locations, Findings& findings) {
        found_functions_.assign(findings.functions.size(), kUnknown);
        found_files_.assign(findings.files.size(), kUnknown);
        ModuleOutcome& outcome = findings.outcome;
        for (size_t index = 0; index < locations.size(); ++index) {
            Location& location = part_.locations[locations[index]];
            const Detail before = detail_of(part_, location);
            Detail after = findings.places.empty() ? before : detail_of(findings, findings.places[index]);
            if (findings.places.empty() || after.frames < before.frames ||
                (before.has_line && !after.has_line)) {
                after = before;
                keep(location);
            } else {
                take(location, findings, findings.places[index]);
            }
            ++outcome.locations;
            outcome.unnamed += !after.named;
            outcome.names_added += after.named && !before.named;
            outcome.lines_added += after.has_line && !before.has_line;
            outcome.inlining_added += after.frames > std::max<size_t>(before.frames, 1);
            outcome.module.has_lines |= after.has_line;
        }
        part_.modules[module] = outcome.module;
    }

    std::vector<FunctionId> finish() {
        part_.files = table_.files();
        part_.source_frames = std::move(frames_);
        std::vector<result::Function> rows = std::move(table_).take_functions();
        const std::vector<FunctionId> ids = steady_ids(rows.size());
        for (Location& location : part_.locations) location.function = ids[location.function];
        for (SourceFrame& frame : std::span(part_.source_frames).subspan(1))
            frame.function = ids[frame.function];

        const size_t stored = part_.functions.size();
        part_.functions.resize(rows.size());
        std::vector<FunctionId> changed;
        for (size_t row = 0; row < rows.size(); ++row) {
            if (ids[row] < stored && part_.functions[ids[row]] == rows[row]) continue;
            part_.functions[ids[row]] = std::move(rows[row]);
            changed.push_back(ids[row]);
        }
        std::ranges::sort(changed);
        return changed;
    }

private:
    using FrameKey = std::array<uint32_t, 4>;
    struct FrameHash {
        size_t operator()(const FrameKey& key) const {
            return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.data()), sizeof key});
        }
    };

    // For each row of the new table. One that was kept has its old id, and so need not be stored again.
    std::vector<FunctionId> steady_ids(size_t rows) const {
        std::vector<FunctionId> ids(rows, kUnknown);
        std::vector<bool> is_taken(rows);
        for (FunctionId old = 0; old < std::min(rows, kept_functions_.size()); ++old) {
            const FunctionId row = kept_functions_[old];
            if (row == kUnknown || ids[row] != kUnknown) continue;
            ids[row] = old;
            is_taken[old] = true;
        }
        FunctionId next = 0;
        for (FunctionId& id : ids) {
            if (id != kUnknown) continue;
            while (is_taken[next]) ++next;
            id = next++;
        }
        return ids;
    }

    SourceFrameId add_frame(const SourceFrame& frame) {
        const auto [known, is_new] = frame_ids_.try_emplace(
            {frame.function, frame.file, frame.line, frame.inlined_at}, frames_.size());
        if (is_new) frames_.push_back(frame);
        return known->second;
    }

    void keep(Location& location) {
        const auto function = [&](FunctionId old) {
            uint32_t& id = kept_functions_[old];
            return id != kUnknown
                       ? id
                       : id = table_.add_function(part_.functions[old].module, function_of(part_, old));
        };
        std::vector<const SourceFrame*> chain;
        for (SourceFrameId id = location.source; id != kNoSourceFrame; id = chain.back()->inlined_at) {
            chain.push_back(&part_.source_frames[id]);
        }
        location.function = function(location.function);
        location.source = kNoSourceFrame;
        for (; !chain.empty(); chain.pop_back()) {
            const SourceFrame& old = *chain.back();
            location.source = add_frame({function(old.function), table_.add_file(part_.files[old.file].path),
                                         old.line, location.source});
        }
    }

    void take(Location& location, const Findings& findings, const Findings::Place& place) {
        const auto function = [&](uint32_t found) {
            uint32_t& id = found_functions_[found];
            return id != kUnknown ? id : id = table_.add_function(location.module, findings.functions[found]);
        };
        location.function = function(place.function);
        location.source = kNoSourceFrame;
        for (const auto& frame : place.frames) {
            uint32_t& file = found_files_[frame.file];
            if (file == kUnknown) file = table_.add_file(findings.files[frame.file]);
            location.source = add_frame({function(frame.function), file, frame.line, location.source});
        }
    }

    Part& part_;
    FunctionTable table_;
    std::vector<SourceFrame> frames_ = std::vector<SourceFrame>(1);
    std::unordered_map<FrameKey, SourceFrameId, FrameHash> frame_ids_;
    // New ids, by those of the part and of one module's findings.
    std::vector<FunctionId> kept_functions_;
    std::vector<FunctionId> found_functions_;
    std::vector<FileId> found_files_;
};

}  // namespace

std::vector<FunctionId> merge_findings(Part& part, const std::vector<std::vector<LocationId>>& locations,
                                       std::vector<Findings>& findings) {
    Merge merge(part);
    for (ModuleId module = 0; module < part.modules.size(); ++module) {
        merge.add_module(module, locations[module], findings[module]);
    }
    return merge.finish();
}

}  // namespace sepia::finalize
