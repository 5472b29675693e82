#include "analyzer/code/weights.h"

#include <unordered_map>

#include "analyzer/query/sample_walk.h"
#include "analyzer/query/totals.h"
#include "analyzer/query/tree_builder.h"

namespace sepia::analyzer {
namespace {

// What one location adds to.
struct Shares {
    std::vector<CodeAmount*> self;
    std::vector<CodeAmount*> total;
    std::vector<uint32_t> callees;  // A number for each of `total`, the same in all shares.
    Amount own;                     // Of the samples that were taken there.
};

void add_shares(const Listing& listing, const CodePlace& place, const result::Part& part,
                ListingWeights& weights, Shares& shares) {
    const auto add = [&](CodeAmount& amount, bool is_self) {
        shares.total.push_back(&amount);
        if (is_self) shares.self.push_back(&amount);
    };
    if (place.instruction != kNone) {
        add(weights.instructions[place.instruction], true);
        for (auto loop = listing.instructions[place.instruction].loop; loop != kNone;
             loop = listing.loops[loop].outer)
            add(weights.loops[loop], true);
    }
    if (!place.in_function) return;
    add(weights.function, place.is_own);
    if (place.lines.empty()) return add(weights.without_line, place.is_own);
    for (const uint32_t& line : place.lines)
        add(weights.lines[line], place.is_own && &line == &place.lines.front());
    if (place.inlinee)
        add(weights.inlined_calls[{place.lines.front(), part.functions[*place.inlinee].name}], true);
}

// Samples are first summed in a tree of just those calls that lie in a listing. A frame indexes `shares_`.
class PartWeigher {
public:
    PartWeigher(const result::Part& part, std::span<const Listing> listings,
                std::vector<ListingWeights>& weights)
        : by_location_(part.locations.size()), node_of_(part.stacks.size()) {
        for (size_t index = 0; index < listings.size(); ++index) {
            for (const CodePlace& place : find_places(listings[index], part)) {
                uint32_t& id = by_location_[place.location];
                if (id == 0) {
                    id = shares_.size();
                    shares_.emplace_back();
                }
                add_shares(listings[index], place, part, weights[index], shares_[id]);
            }
        }
        for (Shares& shares : shares_) {
            for (CodeAmount* target : shares.total)
                shares.callees.push_back(callees_.try_emplace(target, callees_.size()).first->second);
        }
        for (result::StackId id = result::kStackRoots; id < node_of_.size(); ++id)
            node_of_[id] = below(node_of_[part.stacks[id].caller], part.stacks[id].location);
    }

    void add(const WalkedSample& sample) {
        const NodeId node = below(node_of_[sample.row.callers], sample.row.leaf);
        if (node >= sums_.size()) sums_.resize(nodes_.size());
        sums_[node] += {sample.weight, 1};
        shares_[by_location_[sample.row.leaf]].own += {sample.weight, 1};
    }

    void finish() {
        for (const Shares& shares : shares_) {
            for (CodeAmount* target : shares.self) target->self += shares.own;
        }
        sums_.resize(nodes_.size());
        const std::vector<Amount> totals = subtree_totals(nodes_, std::move(sums_));
        OutermostCalls outermost(callees_.size());
        walk_in_preorder(nodes_.size(), parents_in(nodes_), [&](NodeId node, Subtree call) {
            const Shares& shares = shares_[nodes_[node].frame];
            for (size_t index = 0; index < shares.total.size(); ++index) {
                if (outermost.counts(shares.callees[index], call)) shares.total[index]->total += totals[node];
            }
        });
    }

private:
    NodeId below(NodeId caller, result::LocationId location) {
        return by_location_[location] == 0 ? caller : tree_.child(caller, by_location_[location]);
    }

    std::vector<Shares> shares_ = std::vector<Shares>(1);  // The first is for locations in no listing.
    std::unordered_map<const CodeAmount*, uint32_t> callees_;
    std::vector<uint32_t> by_location_;
    std::vector<NodeId> node_of_;  // By stack.
    std::vector<Node> nodes_ = std::vector<Node>(1);
    TreeBuilder tree_{nodes_};
    std::vector<Amount> sums_;  // By node.
};

}  // namespace

std::vector<ListingWeights> weigh_listings(const Parts& parts, const Query& query,
                                           std::span<const Listing> listings) {
    std::vector<ListingWeights> weights(listings.size());
    if (listings.empty()) return weights;
    for (size_t index = 0; index < listings.size(); ++index) {
        weights[index].lines.resize(listings[index].lines.size());
        weights[index].instructions.resize(listings[index].instructions.size());
        weights[index].loops.resize(listings[index].loops.size());
    }
    Query without_frames = query;
    without_frames.keys.clear();
    std::optional<PartWeigher> weigher;
    walk_samples(parts, without_frames,
                 {.begin_part = [&](const result::Part& part) { weigher.emplace(part, listings, weights); },
                  .sample = [&](const WalkedSample& sample) { weigher->add(sample); },
                  .end_part = [&](const result::Part&) { weigher->finish(); }});
    return weights;
}

}  // namespace sepia::analyzer
