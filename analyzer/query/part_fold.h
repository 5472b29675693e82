// Adds one part's samples to a profile's call tree. This is the loop that every report's time goes into.
#pragma once

#include <span>
#include <vector>

#include "analyzer/query/frames.h"
#include "analyzer/query/id_map.h"
#include "analyzer/query/selection.h"

namespace sepia::analyzer {

class PartFold {
public:
    // `series` is by event id, with kNone for an event that is left out.
    PartFold(const result::Part& part, std::vector<uint32_t> series, Profile& profile, Frames& frames,
             TreeBuilder& tree);

    void add(std::span<const result::Sample> samples);

    FilterBits matched_filters() const { return selection_.matched(); }

private:
    // A selected sample on its way to its node.
    struct Pending {
        uint64_t weight = 0;
        uint32_t series = 0;
        result::StackId callers = 0;
        ChainId leaf = 0;
        NodeId node = 0;
    };

    void select(std::span<const result::Sample> samples);
    void find_nodes();
    NodeId group_node(const result::Sample& sample);
    NodeId stack_node(NodeId group, result::StackId stack);
    NodeId root_node(NodeId group, result::StackRoot root);
    NodeId chain_node(NodeId caller, ChainId chain);

    const result::Part& part_;
    const std::vector<uint32_t> series_;
    Profile& profile_;
    Frames& frames_;
    TreeBuilder& tree_;
    Selection selection_;
    const bool by_cpu_;
    const bool has_frames_;
    const bool merges_repeats_;

    IdMap groups_;  // By thread and CPU.
    IdMap stacks_;  // By group and stack.
    IdMap leaves_;  // By the caller's node and chain.
    std::vector<Pending> pending_;
    std::vector<result::StackId> missing_stacks_;
    std::vector<FrameId> chain_frames_;
};

}  // namespace sepia::analyzer
