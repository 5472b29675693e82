#include "common/finalize/totals.h"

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

// The stack tree, with the sampled leaves added as nodes. Id 0 ends a list, as a root is nobody's child.
struct Node {
    LocationId location = 0;
    uint32_t parent = 0;
    uint32_t first_child = 0;
    uint32_t next_sibling = 0;
    uint64_t weight = 0;  // With all below it.
};

std::vector<Node> weighted_tree(const Part& part, const EventSamples& samples) {
    std::vector<Node> nodes;
    nodes.reserve(part.stacks.size() + samples.by_stack.size());
    for (const StackNode& stack : part.stacks)
        nodes.push_back({.location = stack.location, .parent = stack.caller});
    for (const auto& [key, amount] : samples.by_stack) {
        nodes.push_back({.location = static_cast<LocationId>(key),
                         .parent = static_cast<StackId>(key >> 32),
                         .weight = amount.weight});
    }
    for (size_t id = nodes.size() - 1; id >= kStackRoots; --id) {
        if (nodes[id].weight == 0) continue;
        Node& parent = nodes[nodes[id].parent];
        parent.weight += nodes[id].weight;
        nodes[id].next_sibling = parent.first_child;
        parent.first_child = id;
    }
    return nodes;
}

// One walk of the tree: a function gets a node's weight unless it is further up the path too.
void add_total_weights(const Part& part, const std::vector<Node>& nodes, std::vector<FunctionTotal>& totals) {
    std::vector<uint32_t> times_on_path(part.functions.size());
    for (StackId root = 0; root < kStackRoots; ++root) {
        for (uint32_t id = nodes[root].first_child; id != 0;) {
            for_each_function(part, nodes[id].location, [&](FunctionId function) {
                if (times_on_path[function]++ == 0) totals[function].total_weight += nodes[id].weight;
            });
            uint32_t next = nodes[id].first_child;
            for (; next == 0 && id != root; id = nodes[id].parent) {
                for_each_function(part, nodes[id].location,
                                  [&](FunctionId function) { --times_on_path[function]; });
                next = nodes[id].next_sibling;
            }
            id = next;
        }
    }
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
