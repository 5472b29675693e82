// Turns the rows of each part into the frames of one profile, matching by module identity and name.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/query/id_map.h"
#include "analyzer/query/profile.h"

namespace sepia::analyzer {

// Equal for the same binary in any part: its build id, or else its path, size and time.
std::string module_identity(const result::Module& module);

// The frames of one location: more than one where calls were inlined. A chain is a node of a tree of
// frames, whose parent is the frame that it was inlined into.
using ChainId = NodeId;

class Frames {
public:
    explicit Frames(Profile& profile) : profile_(profile) {}

    // The ids that the next calls take are this part's.
    void begin(const result::Part& part);

    FrameId group_frame(result::ThreadId thread, uint32_t cpu);
    FrameId marker_frame(FrameKind kind) { return intern({.kind = kind}); }

    ChainId chain_of(result::LocationId location) {
        ChainId& chain = part_chains_[location];
        if (chain == kNone) chain = make_chain(part_->locations[location]);
        return chain;
    }
    const Node& link(ChainId chain) const { return chains_[chain]; }

    // After the last part.
    void assign_labels();

private:
    struct FrameHash {
        size_t operator()(const Frame& frame) const;
    };
    using Index = std::unordered_map<std::string, uint32_t>;

    ChainId make_chain(const result::Location& location);
    FrameId code_frame(result::ModuleId module, const result::SourceFrame& source);
    FrameId intern(const Frame& frame);
    uint32_t module_id(result::ModuleId id);
    uint32_t file_id(result::FileId id);
    uint32_t function_id(result::FunctionId id);

    Profile& profile_;
    Index modules_, files_, functions_, groups_;
    std::unordered_map<Frame, FrameId, FrameHash> frames_;
    std::vector<Node> chains_;
    TreeBuilder chain_builder_{chains_};

    // By the current part's ids; kNone until first needed.
    const result::Part* part_ = nullptr;
    std::vector<uint32_t> part_modules_, part_files_, part_functions_, part_chains_;
};

}  // namespace sepia::analyzer
