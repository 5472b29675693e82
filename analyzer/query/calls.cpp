#include "analyzer/query/calls.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analyzer/query/branches.h"
#include "analyzer/query/totals.h"

namespace sepia::analyzer {
namespace {

// Adds a subtree's amount unless it lies within one that was added before. Ask in preorder.
struct OncePerStack {
    Amount amount;
    uint32_t counted_until = 0;

    void add(Subtree subtree, Amount more) {
        if (subtree.begin < counted_until) return;
        amount += more;
        counted_until = subtree.end;
    }
};

class CallSums {
public:
    explicit CallSums(const Profile& profile) : profile_(profile) {}

    // `site` is the caller's frame.
    void add(FrameId other, FrameId site, Subtree subtree, Amount amount, Amount share) {
        const Frame& frame = profile_.frames[other];
        Sum& sum = sums_.try_emplace({frame.kind, frame.function}, Sum{{other}}).first->second;
        sum.whole.add(subtree, amount);
        sum.call.share += share;
        sum.call.is_recursive |= share.samples != amount.samples;
        const Frame& place = profile_.frames[site];
        if (place.line != 0) sum.lines[{place.file, place.line}].add(subtree, amount);
    }

    std::vector<Call> finish() {
        std::vector<Call> calls;
        for (auto& [key, sum] : sums_) {
            Call& call = calls.emplace_back(std::move(sum.call));
            call.amount = sum.whole.amount;
            for (const auto& [place, line] : sum.lines)
                call.lines.push_back({place.first, place.second, line.amount});
            std::ranges::stable_sort(call.lines, std::greater{},
                                     [](const CallLine& line) { return line.amount.weight; });
        }
        std::ranges::sort(calls, [this](const Call& one, const Call& other) {
            const auto weights = [](const Call& call) {
                return std::tie(call.amount.weight, call.share.weight);
            };
            return weights(one) != weights(other) ? weights(one) > weights(other)
                                                  : named_before(profile_, one.frame, other.frame);
        });
        return calls;
    }

private:
    struct Sum {
        Call call;
        OncePerStack whole;
        std::map<std::pair<uint32_t, uint32_t>, OncePerStack> lines;
    };

    const Profile& profile_;
    std::map<std::pair<FrameKind, uint32_t>, Sum> sums_;
};

}  // namespace

Calls calls_of(const Profile& profile, const Series& series, std::span<const uint32_t> functions) {
    const std::vector<Node>& nodes = profile.nodes;
    std::vector<bool> is_chosen_function(profile.functions.size());
    for (const uint32_t function : functions) is_chosen_function[function] = true;
    std::vector<uint8_t> is_chosen(profile.frames.size());
    for (FrameId id = 0; id < is_chosen.size(); ++id)
        is_chosen[id] =
            profile.frames[id].function != kNone && is_chosen_function[profile.frames[id].function];

    const std::vector<Amount> totals = subtree_totals(nodes, series.self);
    // By node, the amount below it whose stacks do not come to the function from there on.
    std::vector<Amount> clear = series.self;
    for (size_t id = nodes.size(); id-- > 0;) {
        if (is_chosen[nodes[id].frame] != 0) clear[id] = {};
        if (nodes[id].parent != kNone) clear[nodes[id].parent] += clear[id];
    }

    Calls calls;
    CallSums callers(profile);
    CallSums callees(profile);
    OncePerStack total;
    OncePerStack recursive;
    walk_in_preorder(nodes.size(), parents_in(nodes), [&](NodeId id, Subtree subtree) {
        const auto [parent, frame] = nodes[id];
        if (parent == kNone || totals[id].samples == 0) return;
        const FrameId caller = nodes[parent].frame;
        if (is_chosen[caller] != 0) callees.add(frame, caller, subtree, totals[id], clear[id]);
        if (is_chosen[frame] == 0) return;
        const bool is_outermost = subtree.begin >= total.counted_until;
        callers.add(caller, caller, subtree, totals[id], is_outermost ? totals[id] : Amount());
        (is_outermost ? total : recursive).add(subtree, totals[id]);
        calls.self += series.self[id];
    });
    calls.total = total.amount;
    calls.recursive = recursive.amount;
    calls.callers = callers.finish();
    calls.callees = callees.finish();
    return calls;
}

}  // namespace sepia::analyzer
