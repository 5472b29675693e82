#include "features/latency/busy_loop.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace sepia::analyzer::latency {
namespace {

constexpr size_t kFewestTurnsSeen = 3;
constexpr uint64_t kFewestSamplesOfUsualCall = 3;
// Chance alone gives such a run in one stretch of this many.
constexpr double kOddsAgainstChance = 1000;

}  // namespace

BusyLoops::BusyLoops(const Profile& profile) : profile_(profile), samples_under_(profile.nodes.size()) {
    for (NodeId node = profile.nodes.size(); node-- > 0;) {
        for (const Series& series : profile.series)
            samples_under_[node] += series.event.measures_cpu_time ? series.self[node].samples : 0;
        if (profile.nodes[node].parent != kNone)
            samples_under_[profile.nodes[node].parent] += samples_under_[node];
    }
}

// A turn makes the loop's calls in order, so to come back to one is to begin the next. Calls that are made in
// this stretch alone do not count: they may be those of a slow handler that was inlined.
bool BusyLoops::shows_turns(std::span<const TimedNode> samples, NodeId waiting) const {
    std::set<NodeId> way_to_wait;
    for (NodeId node = profile_.nodes[waiting].parent; node != kNone; node = profile_.nodes[node].parent)
        way_to_wait.insert(node);
    std::vector<NodeId> calls;
    std::map<NodeId, uint64_t> counts;
    for (const TimedNode& sample : samples) {
        NodeId call = kNone;
        NodeId node = sample.node;
        for (; node != kNone && !way_to_wait.contains(node); node = profile_.nodes[node].parent) call = node;
        // A stack that was cut short leaves the way at its root.
        if (call != kNone && node != kNone && profile_.nodes[node].parent != kNone)
            ++counts[calls.emplace_back(call)];
    }
    std::erase_if(calls, [&](NodeId call) {
        return call != waiting && samples_under_[call] < counts[call] + kFewestSamplesOfUsualCall;
    });
    calls.erase(std::unique(calls.begin(), calls.end()), calls.end());
    size_t turns = 0;
    std::set<NodeId> made;
    for (const NodeId call : calls) {
        if (made.insert(call).second) continue;
        made = {call};
        ++turns;
    }
    return turns >= kFewestTurnsSeen;
}

std::optional<std::vector<std::span<const TimedNode>>> BusyLoops::stalls_in(
    std::span<const TimedNode> samples, NodeId waiting) const {
    if (waiting == kNone || !shows_turns(samples, waiting)) return std::nullopt;
    struct Runs {
        size_t samples = 0;
        std::vector<std::pair<size_t, size_t>> ranges;
    };
    std::map<NodeId, Runs> by_node;
    for (size_t index = 0; index < samples.size(); ++index) {
        for (NodeId node = samples[index].node; node != kNone; node = profile_.nodes[node].parent) {
            auto& [count, ranges] = by_node[node];
            ++count;
            if (!ranges.empty() && ranges.back().second - ranges.back().first == 1 &&
                ranges.back().second != index)
                ranges.pop_back();
            if (ranges.empty() || ranges.back().second != index) ranges.emplace_back(index, index);
            ++ranges.back().second;
        }
    }
    // Under a function with the share p of the samples, a run goes on for k more with a chance of p to the k.
    std::vector<std::span<const TimedNode>> unlikely;
    const auto all = static_cast<double>(samples.size());
    for (const auto& [node, runs] : by_node) {
        for (const auto& [first, end] : runs.ranges) {
            if (static_cast<double>(end - first - 1) * std::log(all / static_cast<double>(runs.samples)) >
                std::log(all * kOddsAgainstChance))
                unlikely.push_back(samples.subspan(first, end - first));
        }
    }
    std::ranges::stable_sort(unlikely, std::greater{}, [](auto run) { return run.size(); });
    std::vector<std::span<const TimedNode>> stalls;
    for (const auto run : unlikely) {
        const auto overlaps = [run](auto other) {
            return run.begin() < other.end() && other.begin() < run.end();
        };
        if (std::ranges::none_of(stalls, overlaps)) stalls.push_back(run);
    }
    return stalls;
}

}  // namespace sepia::analyzer::latency
