#include "common/finalize/totals.h"

#include "common/containers/outermost_calls.h"

namespace sepia::finalize {
namespace {

using namespace result;

// Innermost first.
template <class Visit>
void for_each_function(const Part& part, LocationId id, Visit visit) {
    const Location& location = part.locations[id];
    if (location.source == kNoSourceFrame) visit(location.function);
    for (SourceFrameId frame = location.source; frame != kNoSourceFrame;
         frame = part.source_frames[frame].inlined_at) {
        visit(part.source_frames[frame].function);
    }
}

struct Node {
    LocationId location = 0;
    uint32_t parent = kNoParent;
    uint64_t weight = 0;  // With all below it.
};

// The calls that have any weight: the stacks without their roots, and then the sampled leaves.
std::vector<Node> weighted_tree(const Part& part, const EventSamples& samples) {
    std::vector<uint64_t> weights(part.stacks.size());
    for (const auto& [key, amount] : samples.by_stack) weights[key >> 32] += amount.weight;
    for (size_t id = weights.size(); id-- > kStackRoots;) weights[part.stacks[id].caller] += weights[id];

    std::vector<Node> nodes;
    nodes.reserve(part.stacks.size() + samples.by_stack.size());
    std::vector<uint32_t> node_of(part.stacks.size(), kNoParent);
    for (StackId id = kStackRoots; id < weights.size(); ++id) {
        if (weights[id] == 0) continue;
        node_of[id] = nodes.size();
        nodes.push_back({part.stacks[id].location, node_of[part.stacks[id].caller], weights[id]});
    }
    for (const auto& [key, amount] : samples.by_stack)
        nodes.push_back({static_cast<LocationId>(key), node_of[key >> 32], amount.weight});
    return nodes;
}

void add_total_weights(const Part& part, const std::vector<Node>& nodes, std::vector<FunctionTotal>& totals) {
    OutermostCalls outermost(part.functions.size());
    const auto parent_of = [&nodes](size_t id) { return nodes[id].parent; };
    walk_in_preorder(nodes.size(), parent_of, [&](uint32_t id, Subtree call) {
        for_each_function(part, nodes[id].location, [&](FunctionId function) {
            if (outermost.counts(function, call)) totals[function].total_weight += nodes[id].weight;
        });
    });
}

void add_event(const Part& part, EventId event, const EventSamples& samples, Totals& totals) {
    std::vector<FunctionTotal> functions(part.functions.size());
    for (const auto& [key, amount] : samples.by_stack) {
        const Location& leaf = part.locations[static_cast<LocationId>(key)];
        const bool has_source = leaf.source != kNoSourceFrame;
        FunctionTotal& innermost =
            functions[has_source ? part.source_frames[leaf.source].function : leaf.function];
        innermost.self_samples += amount.samples;
        innermost.self_weight += amount.weight;
    }
    add_total_weights(part, weighted_tree(part, samples), functions);
    for (FunctionId id = 0; id < functions.size(); ++id) {
        functions[id].event = event;
        functions[id].function = id;
        if (functions[id].self_samples != 0 || functions[id].total_weight != 0)
            totals.functions.push_back(functions[id]);
    }
    for (const auto& [thread, amount] : samples.by_thread) {
        totals.threads.push_back({event, thread, amount.samples, amount.weight});
    }
}

}  // namespace

SampleSums sum_samples(const Part& part) {
    SampleSums by_event(part.events.size());
    for_each_sample_chunk(part, [&](std::span<const Sample> samples) {
        for (const Sample& sample : samples) {
            EventSamples& event = by_event[sample.event];
            for (auto* amount : {&event.by_stack[uint64_t{sample.callers} << 32 | sample.leaf],
                                 &event.by_thread[sample.thread]}) {
                ++amount->samples;
                amount->weight += weight_of(sample, part.events[sample.event]);
            }
        }
    });
    return by_event;
}

Totals add_up(const Part& part, const SampleSums& sums) {
    Totals totals;
    for (EventId event = 0; event < sums.size(); ++event) {
        if (!sums[event].by_stack.empty()) add_event(part, event, sums[event], totals);
    }
    return totals;
}

}  // namespace sepia::finalize
