#include "analyzer/exports/folded.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/query/device_time.h"
#include "analyzer/query/totals.h"
#include "analyzer/query/tree_builder.h"
#include "analyzer/render/characters.h"

namespace sepia::analyzer {
namespace {

// A node's frame is an index into `names`, which is sorted.
struct NamedTree {
    std::vector<std::string> names;
    std::vector<Node> nodes;
    std::vector<Amount> self;
};

std::string folded_name(const Profile& profile, FrameId id) {
    const uint32_t function = profile.frames[id].function;
    std::string name =
        printable(function == kNone ? frame_label(profile, id) : profile.functions[function].row.name);
    std::replace(name.begin(), name.end(), ';', ':');  // The format has no escapes.
    return name.empty() ? "[unnamed]" : name;
}

// Overloads, and namesakes in two modules, would otherwise give the same line twice.
NamedTree merge_by_name(const Profile& profile) {
    std::map<std::string, std::vector<FrameId>> frames;
    for (FrameId id = 0; id < profile.frames.size(); ++id) frames[folded_name(profile, id)].push_back(id);
    NamedTree tree;
    std::vector<uint32_t> name_of(profile.frames.size());
    for (const auto& [name, ids] : frames) {
        for (const FrameId id : ids) name_of[id] = tree.names.size();
        tree.names.push_back(name);
    }

    TreeBuilder builder(tree.nodes);
    std::vector<NodeId> merged;
    merged.reserve(profile.nodes.size());
    for (const Node& node : profile.nodes) {
        merged.push_back(
            builder.child(node.parent == kNone ? kNone : merged[node.parent], name_of[node.frame]));
    }
    tree.self.resize(tree.nodes.size());
    for (NodeId node = 0; node < merged.size(); ++node)
        tree.self[merged[node]] += profile.series.front().self[node];
    return tree;
}

// The weight that counts as one; 0 where that is one sample.
double nominal_weight(const Series& series) {
    const result::Event& event = series.event;
    const bool is_time = series.unit == Unit::nanoseconds;
    if (series.unit == Unit::samples) return 0;
    if (series.unit == Unit::bytes) return 1;
    if (event.state != result::ThreadState::running || is_device_time(event)) return kMicrosecond;
    if (event.period != 0) return is_time && event.unit != EventUnit::nanoseconds ? 0 : event.period;
    if (is_time && event.frequency != 0) return static_cast<double>(kSecond) / event.frequency;
    return static_cast<double>(series.unfiltered.weight) / std::max<uint64_t>(series.unfiltered.samples, 1);
}

}  // namespace

Query folded_query(Query selection) {
    selection.keys = {Key::thread_name, Key::function};
    return selection;
}

void write_folded(const Profile& profile, Output& output) {
    const NamedTree tree = merge_by_name(profile);
    const double nominal = nominal_weight(profile.series.front());
    Children children(tree.nodes);
    std::vector<std::pair<NodeId, size_t>> pending;  // With the length of the line before it.
    std::string line;
    const auto add_children = [&](NodeId parent) {
        const std::span<NodeId> nodes = children.of(parent);
        std::sort(nodes.begin(), nodes.end(), [&tree](NodeId one, NodeId other) {
            return tree.nodes[one].frame > tree.nodes[other].frame;
        });
        for (const NodeId node : nodes) pending.emplace_back(node, line.size());
    };

    // Rounding the running sum, rather than each line, keeps every subtree within one count of its weight.
    Amount sum;
    uint64_t counted = 0;
    for (add_children(kNone); !pending.empty() && output.wants_more();) {
        const auto [node, length] = pending.back();
        pending.pop_back();
        line.resize(length);
        line += tree.names[tree.nodes[node].frame];
        sum += tree.self[node];
        const uint64_t due = nominal == 0 ? sum.samples : std::llround(std::min(sum.weight / nominal, 9e18));
        if (due > counted) {
            output.write(line);
            output.write(fmt::format(" {}\n", due - std::exchange(counted, due)));
        }
        line += ';';
        add_children(node);
    }
}

}  // namespace sepia::analyzer
