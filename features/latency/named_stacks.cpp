#include "features/latency/named_stacks.h"

#include <algorithm>

#include "analyzer/query/own_code.h"
#include "analyzer/query/system_code.h"
#include "analyzer/waits/wait_places.h"
#include "common/text/split.h"

namespace sepia::analyzer::latency {
namespace {

constexpr size_t kNamesOfSite = 4;

}  // namespace

NamedStacks::NamedStacks(const Parts& parts, const Profile& profile)
    : profile_(profile), is_system_(system_frames(parts, profile)) {}

bool NamedStacks::is_interpreters(FrameId frame) const {
    const uint32_t module = profile_.frames[frame].module;
    return module != kNone && runs_scripts(profile_.modules[module].row);
}

NamedStack NamedStacks::name(NodeId node) const {
    if (node == kNone || profile_.nodes[node].parent == kNone) return {};
    NamedStack stack{stack_names(profile_, node)};
    std::vector<FrameId> frames;  // The innermost first.
    for (; profile_.nodes[node].parent != kNone; node = profile_.nodes[node].parent)
        frames.push_back(profile_.nodes[node].frame);
    // In a library's own thread, that library stands in for the user's code.
    const bool has_own_code = std::ranges::any_of(frames, [this](FrameId frame) { return is_own(frame); });
    std::vector<std::string> site;
    for (size_t index = 0; index < frames.size() && site.size() < kNamesOfSite; ++index) {
        const Frame& frame = profile_.frames[frames[index]];
        if (has_own_code ? !is_own(frames[index])
                         : frame.kind != FrameKind::code || is_system_code(profile_, frame))
            continue;
        const auto name = stack.names.rbegin() + static_cast<ptrdiff_t>(index);
        const bool is_named = frame.function == kNone || profile_.functions[frame.function].row.named;
        if (!site.empty() && !is_named) continue;
        if (site.empty()) stack.function = *name;
        if (site.empty()) {
            // An interpreter's functions say little, unlike the call of the C library that they lead to.
            size_t callee = index;
            while (callee != 0 && is_interpreters(frames[callee - 1])) --callee;
            if (callee != 0) site.push_back(stack.callee = stack.names[frames.size() - callee]);
        }
        site.push_back(*name);
        if (is_named && stack.short_site.empty()) stack.short_site = text::join(site, " < ");
    }
    if (site.empty()) site.push_back(stack.function = stack.names.back());
    stack.site = text::join(site, " < ");
    if (stack.short_site.empty()) stack.short_site = stack.site;
    return stack;
}

std::pair<NodeId, double> NamedStacks::take_heaviest(TimeByNode& times) const {
    // A child has a higher id than its parent, so it is complete before it is added to that.
    TimeByNode totals = times;
    std::map<NodeId, NodeId> heaviest_child;
    for (auto entry = totals.end(); entry != totals.begin();) {
        const auto [node, time] = *--entry;
        const NodeId parent = profile_.nodes[node].parent;
        const auto [heaviest, is_first] = heaviest_child.try_emplace(parent, node);
        if (time > totals[heaviest->second]) heaviest->second = node;
        if (parent != kNone) totals[parent] += time;
    }
    NodeId end = kNone;
    bool has_own_code = false;
    for (auto next = heaviest_child.find(kNone); next != heaviest_child.end();
         next = heaviest_child.find(end)) {
        // To stop before the user's code would say nothing.
        const double time = totals[next->second];
        if (time <= 0 || (has_own_code && time < totals[end] / 2)) break;
        end = next->second;
        has_own_code |= is_own(profile_.nodes[end].frame);
    }
    if (end == kNone) return {kNone, 0};
    std::erase_if(times, [&](const auto& entry) {
        NodeId node = entry.first;
        while (node != kNone && node > end) node = profile_.nodes[node].parent;
        return node == end;
    });
    return {end, totals[end]};
}

}  // namespace sepia::analyzer::latency
