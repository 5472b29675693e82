// Adds one part's samples to a profile's call tree. This is the loop that every report's time goes into.
#pragma once

#include <span>
#include <vector>

#include "analyzer/query/frames.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/query/selection.h"
#include "analyzer/query/tree_builder.h"

namespace sepia::analyzer {

class PartFold {
public:
    // `series` is by event id, with kNone for an event that is left out.
    PartFold(const result::Part& part, std::vector<uint32_t> series, Profile& profile, Frames& frames,
             TreeBuilder& tree);

    // `visit` may be empty.
    void add(std::span<const result::Sample> samples, const SampleVisitor& visit);

    FilterBits matched_filters() const { return selection_.matched(); }

private:
    // A node with its frame, which saves looking that up.
    struct Place {
        NodeId node = kNone;
        FrameId frame = kNone;
    };

    // A selected sample on its way down to its node.
    struct Pending {
        const result::Sample* row = nullptr;
        uint64_t weight = 0;
        uint32_t series = 0;
        result::StackId callers = 0;
        result::LocationId leaf = 0;
        Place place;
        Chain chain;  // The frames still to go.
    };

    struct KnownStack {
        NodeId group = kNone;
        Place place;
    };

    void select(std::span<const result::Sample> samples);
    void check_size() const;
    void follow_callers();
    void follow_leaves();
    NodeId group_node(const result::Sample& sample);
    Place find_stack(NodeId group, result::StackId stack) const;
    void remember_stack(NodeId group, result::StackId stack, Place place);
    Place add_stack(NodeId group, result::StackId stack);
    Place root_of(NodeId group, result::StackRoot root);
    Place step(Place caller, FrameId frame);

    const result::Part& part_;
    const std::vector<uint32_t> series_;
    Profile& profile_;
    Frames& frames_;
    TreeBuilder& tree_;
    Selection selection_;
    const bool by_cpu_;
    const bool by_labels_;
    const bool has_frames_;
    const bool merges_repeats_;

    IdsByPair groups_;  // By thread and CPU: the group, or with a key of labels a number for the pair.
    IdsByPair labelled_groups_;       // By that number and the labels.
    LargeVector<KnownStack> stacks_;  // By id, for the first group that had the stack: mostly the only one.
    IdsByPair shared_stacks_;         // By group and id, for the others.
    const size_t most_nodes_;
    std::vector<Pending> pending_;
    std::vector<Pending*> descending_;
    std::vector<result::StackId> missing_stacks_;
};

}  // namespace sepia::analyzer
