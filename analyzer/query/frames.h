// Turns the rows of each part into the frames of one profile, matching by module identity and name.
#pragma once

#include <memory_resource>
#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/query/profile.h"
#include "common/containers/flat_map.h"
#include "common/containers/huge_pages.h"

namespace sepia::analyzer {

// Equal for the same binary in any part: its build id, or else its path, size and time.
std::string module_identity(const result::Module& module);

// The frames of one location, from the outermost on: more than one where calls were inlined.
struct Chain {
    FrameId frame = kNone;
    uint32_t rest = kNone;  // For Frames::rest_of.
};

class Frames {
public:
    explicit Frames(Profile& profile) : profile_(profile) {}

    // The ids that the next calls take are this part's.
    void begin(const result::Part& part);

    FrameId group_frame(result::ThreadId thread, uint32_t cpu, result::LabelId labels);
    FrameId function_frame(result::FunctionId id) { return code_frame(part_->functions[id].module, {id}); }
    FrameId marker_frame(FrameKind kind) { return intern({.kind = kind}); }

    Chain chain_of(result::LocationId location) {
        Chain& chain = part_chains_[location];
        if (chain.frame == kNone) chain = make_chain(part_->locations[location]);
        return chain;
    }
    void prefetch_chain(result::LocationId location) const { fetch_ahead(&part_chains_[location]); }

    // Without its first frame. At the end, the frame is kNone.
    Chain rest_of(Chain chain) const { return chain.rest == kNone ? Chain() : links_[chain.rest]; }

    // After the last part.
    void assign_labels();

private:
    struct FrameHash {
        size_t operator()(const Frame& frame) const;
    };
    using Index = std::unordered_map<std::string, uint32_t>;

    Chain make_chain(const result::Location& location);
    FrameId code_frame(result::ModuleId module, const result::SourceFrame& source);
    FrameId intern(const Frame& frame);
    uint32_t module_id(result::ModuleId id);
    uint32_t file_id(result::FileId id);
    uint32_t function_id(result::FunctionId id);
    uint32_t match_function(const result::Function& function);

    Profile& profile_;
    Index modules_, files_, groups_;
    // These two only grow, and to free their entries one by one would take a good part of a short report.
    std::pmr::monotonic_buffer_resource arena_;
    std::pmr::unordered_map<std::pmr::string, uint32_t> functions_{&arena_};
    std::pmr::unordered_map<Frame, FrameId, FrameHash> frames_{&arena_};
    std::pmr::string by_name_, by_address_;  // The keys of one function.
    // Parts mostly repeat each other's functions. From the second on, one look-up finds a row that came
    // before.
    size_t parts_ = 0;
    Index repeated_functions_;
    std::string row_bytes_;

    // By the current part's ids; kNone until first needed.
    const result::Part* part_ = nullptr;
    std::vector<uint32_t> part_modules_, part_files_, part_functions_;
    std::vector<FrameId> function_frames_;  // Where the function alone decides the frame.
    std::vector<Chain> part_chains_, links_;
};

}  // namespace sepia::analyzer
