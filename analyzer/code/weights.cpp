#include "analyzer/code/weights.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "analyzer/query/sample_walk.h"

namespace sepia::analyzer {
namespace {

// What one location adds to.
struct Shares {
    std::vector<CodeAmount*> self;
    std::vector<CodeAmount*> total;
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

// Samples are first summed by what matters of their stacks, so that each distinct one is walked once.
class PartWeigher {
public:
    PartWeigher(const result::Part& part, std::span<const Listing> listings,
                std::vector<ListingWeights>& weights)
        : part_(part), by_location_(part.locations.size()), nearest_(part.stacks.size()) {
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
        for (result::StackId id = result::kStackRoots; id < nearest_.size(); ++id)
            nearest_[id] =
                by_location_[part.stacks[id].location] != 0 ? id : nearest_[part.stacks[id].caller];
    }

    void add(const WalkedSample& sample) {
        const uint64_t key = uint64_t{nearest_[sample.row.callers]} << 32 | by_location_[sample.row.leaf];
        if (key != 0) sums_[key] += {sample.weight, 1};
    }

    void finish() {
        std::vector<CodeAmount*> totals;
        std::vector<uint64_t> met(shares_.size());  // The last key that met it.
        for (const auto& [key, amount] : sums_) {
            const Shares& leaf = shares_[static_cast<uint32_t>(key)];
            for (CodeAmount* target : leaf.self) target->self += amount;
            totals = leaf.total;
            for (result::StackId id = key >> 32; id != 0; id = nearest_[part_.stacks[id].caller]) {
                const uint32_t caller = by_location_[part_.stacks[id].location];
                if (std::exchange(met[caller], key) != key)
                    totals.insert(totals.end(), shares_[caller].total.begin(), shares_[caller].total.end());
            }
            std::sort(totals.begin(), totals.end(), std::less<>());
            totals.erase(std::unique(totals.begin(), totals.end()), totals.end());
            for (CodeAmount* target : totals) target->total += amount;
        }
    }

private:
    const result::Part& part_;
    std::vector<Shares> shares_ = std::vector<Shares>(1);  // The first is for locations in no listing.
    std::vector<uint32_t> by_location_;
    std::vector<result::StackId> nearest_;  // By stack: its innermost call in a listing, or 0.
    std::unordered_map<uint64_t, Amount> sums_;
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
