#include "analyzer/query/part_fold.h"

#include <algorithm>

namespace sepia::analyzer {
namespace {

// Nearly every look-up misses the cache. A batch goes through each table together, after asking for all of
// its slots, so that the misses overlap.
constexpr size_t kBatch = 128;

}  // namespace

PartFold::PartFold(const result::Part& part, std::vector<uint32_t> series, Profile& profile, Frames& frames,
                   TreeBuilder& tree)
    : part_(part),
      series_(std::move(series)),
      profile_(profile),
      frames_(frames),
      tree_(tree),
      selection_(part, profile.query),
      by_cpu_(profile.query.has(Key::cpu)),
      has_frames_(profile.query.has_code_key()),
      // A module or a file that calls itself says nothing.
      merges_repeats_(profile.query.callers == Callers::merged ||
                      !(profile.query.has(Key::function) || profile.query.has(Key::source_line))) {
    frames_.begin(part);
}

void PartFold::add(std::span<const result::Sample> samples) {
    for (size_t start = 0; start < samples.size(); start += kBatch) {
        select(samples.subspan(start, std::min(kBatch, samples.size() - start)));
        if (has_frames_) find_nodes();
        for (const Pending& sample : pending_) {
            std::vector<Amount>& self = profile_.series[sample.series].self;
            if (self.size() <= sample.node) self.resize(profile_.nodes.size());
            self[sample.node] += {sample.weight, 1};
        }
    }
}

void PartFold::select(std::span<const result::Sample> samples) {
    pending_.clear();
    for (const result::Sample& sample : samples) {
        const uint32_t index = series_[sample.event];
        if (index == kNone) continue;
        Series& series = profile_.series[index];
        const uint64_t weight =
            series.unit == Unit::samples ? 1 : weight_of(sample, part_.events[sample.event]);
        series.unfiltered += {weight, 1};
        if (!selection_.accepts(sample)) continue;
        series.selected += {weight, 1};
        pending_.push_back({weight, index, sample.callers, has_frames_ ? frames_.chain_of(sample.leaf) : 0,
                            group_node(sample)});
    }
}

void PartFold::find_nodes() {
    if (profile_.query.callers != Callers::none) {
        for (const Pending& sample : pending_) stacks_.prefetch(sample.node, sample.callers);
        for (Pending& sample : pending_) sample.node = stack_node(sample.node, sample.callers);
    }
    for (const Pending& sample : pending_) leaves_.prefetch(sample.node, sample.leaf);
    for (Pending& sample : pending_) {
        const NodeId known = leaves_.find(sample.node, sample.leaf);
        sample.node = known != kNone
                          ? known
                          : leaves_.insert(sample.node, sample.leaf, chain_node(sample.node, sample.leaf));
    }
}

NodeId PartFold::group_node(const result::Sample& sample) {
    const uint32_t cpu = by_cpu_ ? sample.cpu : 0;
    const NodeId known = groups_.find(sample.thread, cpu);
    if (known != kNone) return known;
    return groups_.insert(sample.thread, cpu, tree_.child(kNone, frames_.group_frame(sample.thread, cpu)));
}

NodeId PartFold::stack_node(NodeId group, result::StackId stack) {
    NodeId node = stacks_.find(group, stack);
    for (; node == kNone && stack >= result::kStackRoots; node = stacks_.find(group, stack)) {
        missing_stacks_.push_back(stack);
        stack = part_.stacks[stack].caller;
    }
    if (node == kNone)
        node = stacks_.insert(group, stack, root_node(group, static_cast<result::StackRoot>(stack)));
    for (; !missing_stacks_.empty(); missing_stacks_.pop_back()) {
        stack = missing_stacks_.back();
        node = stacks_.insert(group, stack, chain_node(node, frames_.chain_of(part_.stacks[stack].location)));
    }
    return node;
}

NodeId PartFold::root_node(NodeId group, result::StackRoot root) {
    if (root == result::StackRoot::complete) return group;
    const FrameKind kind = is_truncated(root) ? FrameKind::truncated : FrameKind::kernel_only;
    return tree_.child(group, frames_.marker_frame(kind));
}

NodeId PartFold::chain_node(NodeId caller, ChainId chain) {
    for (; chain != kNone; chain = frames_.link(chain).parent)
        chain_frames_.push_back(frames_.link(chain).frame);
    NodeId node = caller;
    for (; !chain_frames_.empty(); chain_frames_.pop_back()) {
        const FrameId frame = chain_frames_.back();
        if (merges_repeats_ && profile_.nodes[node].frame == frame) {
            profile_.merged_recursion |= profile_.frames[frame].function != kNone;
        } else {
            node = tree_.child(node, frame);
        }
    }
    return node;
}

}  // namespace sepia::analyzer
