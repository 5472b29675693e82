#include "common/result/function_sums.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/containers/flat_map.h"

namespace sepia::result {

FunctionSums::FunctionSums(const Part& part)
    : part_(part), stacks_(part.stacks.size()), weight_as_leaf_(part.functions.size()) {
    list_functions_of_locations();
    list_outermost_calls();
    for (StackId id = kStackRoots; id < stacks_.size(); ++id) {
        const auto [caller, location] = part.stacks[id];
        auto& hashes = stacks_[id].hashes = stacks_[caller].hashes;
        hashes.set(leaves_[location].outermost % hashes.size());
        for (const FunctionId function : inlined_at(location)) hashes.set(function % hashes.size());
    }
}

void FunctionSums::list_functions_of_locations() {
    leaves_.reserve(part_.locations.size() + 1);
    std::vector<LocationId> listed_for(part_.functions.size(), UINT32_MAX);
    for (LocationId id = 0; id < part_.locations.size(); ++id) {
        const Location& location = part_.locations[id];
        Leaf leaf{.outermost = location.function, .first_inlined = static_cast<uint32_t>(inlined_.size())};
        for (SourceFrameId frame = location.source; frame != kNoSourceFrame;
             frame = part_.source_frames[frame].inlined_at) {
            leaf.outermost = part_.source_frames[frame].function;
            if (std::exchange(listed_for[leaf.outermost], id) != id) inlined_.push_back(leaf.outermost);
        }
        inlined_.erase(std::remove(inlined_.begin() + leaf.first_inlined, inlined_.end(), leaf.outermost),
                       inlined_.end());
        leaves_.push_back(leaf);
    }
    leaves_.push_back({.first_inlined = static_cast<uint32_t>(inlined_.size())});
}

std::span<const FunctionId> FunctionSums::inlined_at(LocationId location) const {
    return {inlined_.data() + leaves_[location].first_inlined,
            inlined_.data() + leaves_[location + 1].first_inlined};
}

void FunctionSums::list_outermost_calls() {
    std::vector<std::pair<FunctionId, Subtree>> found;
    found.reserve(2 * stacks_.size());
    first_call_.assign(part_.functions.size() + 1, 0);
    OutermostCalls outermost(part_.functions.size());
    const auto parent_of = [this](size_t id) {
        return id < kStackRoots ? kNoParent : part_.stacks[id].caller;
    };
    walk_in_preorder(stacks_.size(), parent_of, [&](StackId id, Subtree call) {
        stacks_[id].place = call.begin;
        if (id < kStackRoots) return;
        const auto see = [&](FunctionId function) {
            if (!outermost.counts(function, call)) return;
            found.emplace_back(function, call);
            ++first_call_[function];
        };
        const LocationId location = part_.stacks[id].location;
        see(leaves_[location].outermost);
        for (const FunctionId function : inlined_at(location)) see(function);
    });
    std::partial_sum(first_call_.begin(), first_call_.end(), first_call_.begin());
    calls_.resize(found.size());
    for (auto call = found.rbegin(); call != found.rend(); ++call)
        calls_[--first_call_[call->first]] = call->second;
}

bool FunctionSums::is_on_stack(FunctionId function, const Stack& stack) const {
    if (!stack.hashes[function % stack.hashes.size()]) return false;
    const uint32_t place = stack.place;
    // By halves, with no branch that depends on the data.
    const Subtree* call = calls_.data() + first_call_[function];
    size_t count = first_call_[function + 1] - first_call_[function];
    if (count == 0) return false;
    for (; count > 1; count -= count / 2) call += call[count / 2].begin <= place ? count / 2 : 0;
    return call->begin <= place && place < call->end;
}

void FunctionSums::prefetch(StackId callers, LocationId leaf) const {
    fetch_ahead(&stacks_[callers]);
    fetch_ahead(&leaves_[leaf]);
}

void FunctionSums::add(StackId callers, LocationId leaf, uint64_t samples, uint64_t weight) {
    Stack& stack = stacks_[callers];
    Leaf& own = leaves_[leaf];
    stack.weight += weight;
    own.samples += samples;
    own.weight += weight;
    if (stack.callee != own.outermost) {
        stack.callee = own.outermost;
        stack.holds_callee = is_on_stack(own.outermost, stack);
    }
    weight_as_leaf_[own.outermost] += stack.holds_callee ? 0 : weight;
    for (const FunctionId function : inlined_at(leaf))
        weight_as_leaf_[function] += is_on_stack(function, stack) ? 0 : weight;
}

std::vector<FunctionTotal> FunctionSums::finish() {
    std::vector<FunctionTotal> totals(part_.functions.size());
    for (LocationId id = 0; id < part_.locations.size(); ++id) {
        const Location& location = part_.locations[id];
        const bool has_source = location.source != kNoSourceFrame;
        FunctionTotal& innermost =
            totals[has_source ? part_.source_frames[location.source].function : location.function];
        innermost.self_samples += leaves_[id].samples;
        innermost.self_weight += leaves_[id].weight;
    }
    std::vector<uint64_t> weight_before(stacks_.size() + 1);
    for (const Stack& stack : stacks_) weight_before[stack.place + 1] = stack.weight;
    std::partial_sum(weight_before.begin(), weight_before.end(), weight_before.begin());
    for (FunctionId id = 0; id < totals.size(); ++id) {
        totals[id].function = id;
        totals[id].total_weight = weight_as_leaf_[id];
        for (uint32_t call = first_call_[id]; call < first_call_[id + 1]; ++call)
            totals[id].total_weight += weight_before[calls_[call].end] - weight_before[calls_[call].begin];
    }
    return totals;
}

}  // namespace sepia::result
