#include "analyzer/query/part_fold.h"
#include "common/result/limits.h"

#include <algorithm>

namespace sepia::analyzer {
namespace {

// Nearly every look-up misses the cache. A batch goes through each table together, after asking for all of
// its slots, so that the misses overlap.
constexpr size_t kBatch = 64;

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
      by_labels_(profile.query.has(Key::task) || profile.query.has(Key::label)),
      has_frames_(profile.query.has_code_key()),
      // A module or a file that calls itself says nothing.
      merges_repeats_(profile.query.callers == Callers::merged ||
                      !(profile.query.has(Key::function) || profile.query.has(Key::source_line))),
      stacks_(part.stacks.size()),
      most_nodes_(part.file_size == 0 ? kNone : profile.nodes.size() + result::most_rows_in(part.file_size)) {
    frames_.begin(part);
}

void PartFold::add(std::span<const result::Sample> samples, const SampleVisitor& visit) {
    for (size_t start = 0; start < samples.size(); start += kBatch) {
        select(samples.subspan(start, std::min(kBatch, samples.size() - start)));
        if (has_frames_ && profile_.query.callers != Callers::none) follow_callers();
        if (has_frames_) follow_leaves();
        check_size();
        for (Series& series : profile_.series) series.self.resize(profile_.nodes.size());
        const auto self_of = [this](const Pending& sample) {
            return &profile_.series[sample.series].self[sample.place.node];
        };
        for (const Pending& sample : pending_) fetch_ahead(self_of(sample));
        for (const Pending& sample : pending_) *self_of(sample) += {sample.weight, sample.row->count()};
        if (!visit) continue;
        for (const Pending& sample : pending_)
            visit({*sample.row, sample.series, sample.weight, sample.place.node, sample.place.frame});
    }
}

void PartFold::check_size() const {
    if (profile_.nodes.size() > most_nodes_)
        throw result::damaged_part(part_.path,
                                   "its call tree is far larger than a file of its size can hold");
}

void PartFold::select(std::span<const result::Sample> samples) {
    pending_.clear();
    for (const result::Sample& sample : samples) {
        const uint32_t index = series_[sample.event];
        if (index == kNone) continue;
        Series& series = profile_.series[index];
        const uint64_t weight =
            series.unit == Unit::samples ? sample.count() : weight_of(sample, part_.events[sample.event]);
        series.unfiltered += {weight, sample.count()};
        if (!selection_.accepts(sample)) continue;
        series.selected += {weight, sample.count()};
        pending_.push_back({&sample, weight, index, sample.callers, sample.leaf, {group_node(sample)}});
        fetch_ahead(&stacks_[sample.callers]);
        frames_.prefetch_chain(sample.leaf);
    }
}

void PartFold::follow_callers() {
    if (profile_.groups.size() > 1) {
        for (const Pending& sample : pending_)
            shared_stacks_.prefetch(pair_key(sample.place.node, sample.callers));
    }
    for (Pending& sample : pending_) {
        const Place known = find_stack(sample.place.node, sample.callers);
        sample.place = known.node != kNone ? known : add_stack(sample.place.node, sample.callers);
    }
}

void PartFold::follow_leaves() {
    for (Pending& sample : pending_) {
        sample.chain = frames_.chain_of(sample.leaf);
        descending_.push_back(&sample);
    }
    while (!descending_.empty()) {
        for (const Pending* sample : descending_) tree_.prefetch(sample->place.node, sample->chain.frame);
        for (Pending* sample : descending_) sample->place = step(sample->place, sample->chain.frame);
        std::erase_if(descending_, [](const Pending* sample) { return sample->chain.rest == kNone; });
        for (Pending* sample : descending_) sample->chain = frames_.rest_of(sample->chain);
    }
}

NodeId PartFold::group_node(const result::Sample& sample) {
    const uint32_t cpu = by_cpu_ ? sample.cpu : 0;
    const auto make = [&] {
        return tree_.child(kNone, frames_.group_frame(sample.thread, cpu, sample.labels));
    };
    if (!by_labels_) return groups_.find_or_make(pair_key(sample.thread, cpu), make);

    const uint32_t number =
        groups_.find_or_make(pair_key(sample.thread, cpu), [count = groups_.size()] { return count; });
    return labelled_groups_.find_or_make(pair_key(number, sample.labels), make);
}

PartFold::Place PartFold::find_stack(NodeId group, result::StackId stack) const {
    if (stacks_[stack].group == group || stacks_[stack].group == kNone) return stacks_[stack].place;
    // A stack ends in the same frame in every group.
    const NodeId* node = shared_stacks_.find(pair_key(group, stack));
    return {node == nullptr ? kNone : *node, stacks_[stack].place.frame};
}

void PartFold::remember_stack(NodeId group, result::StackId stack, Place place) {
    if (stacks_[stack].group == kNone) {
        stacks_[stack] = {group, place};
    } else {
        shared_stacks_.find_or_make(pair_key(group, stack), [place] { return place.node; });
    }
}

PartFold::Place PartFold::add_stack(NodeId group, result::StackId stack) {
    Place place;
    for (; place.node == kNone && stack >= result::kStackRoots; place = find_stack(group, stack)) {
        missing_stacks_.push_back(stack);
        stack = part_.stacks[stack].caller;
    }
    if (place.node == kNone) {
        place = root_of(group, static_cast<result::StackRoot>(stack));
        remember_stack(group, stack, place);
    }
    for (; !missing_stacks_.empty(); missing_stacks_.pop_back()) {
        stack = missing_stacks_.back();
        Chain chain = frames_.chain_of(part_.stacks[stack].location);
        for (; chain.frame != kNone; chain = frames_.rest_of(chain)) place = step(place, chain.frame);
        check_size();
        remember_stack(group, stack, place);
    }
    return place;
}

PartFold::Place PartFold::root_of(NodeId group, result::StackRoot root) {
    if (root == result::StackRoot::complete) return {group};
    const FrameKind kind = is_truncated(root) ? FrameKind::truncated : FrameKind::kernel_only;
    return {tree_.child(group, frames_.marker_frame(kind))};
}

PartFold::Place PartFold::step(Place caller, FrameId frame) {
    if (!merges_repeats_ || caller.frame != frame) return {tree_.child(caller.node, frame), frame};
    profile_.merged_recursion |= profile_.frames[frame].function != kNone;
    return caller;
}

}  // namespace sepia::analyzer
