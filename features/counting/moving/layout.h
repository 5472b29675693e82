// Lays out the copy of a routine, and chooses where it counts. As much flows into a block as out of it, so
// the ways of a spanning tree need no counter: they follow from the others (Knuth and Stevenson, "Optimal
// measurement points for program frequency counts"). The tree takes the ways that the samples show to be
// hottest. A short loop is unrolled, since one counter cannot be raised as often as such a loop goes round.
#pragma once

#include <array>
#include <span>

#include "features/counting/moving/blocks.h"

namespace sepia::counting {

using SamplesByAddress = std::map<uint64_t, uint64_t>;

enum class Way : uint8_t {
    body,
    onward,   // After its last instruction; or by that, if it is a plain jump.
    branch,   // By its conditional jump.
    entry,    // From a springboard, or from another routine's copy.
    landing,  // From an indirect jump.
    leaving,  // By a call, a return or an indirect jump. It has no place for a counter.
};
inline constexpr size_t kWays = 6;

template <class Value>
struct ByWay : std::array<Value, kWays> {
    Value& operator[](Way way) { return this->at(static_cast<size_t>(way)); }
    const Value& operator[](Way way) const { return this->at(static_cast<size_t>(way)); }
};

// One copy of a block.
struct Node {
    uint32_t block = 0;
    bool is_first_copy = true;
    bool is_inverted = false;  // It branches where the original went on.
    uint32_t onward = kNone;   // Nodes; kNone where the way leaves the routine, or is not there.
    uint32_t branch = kNone;
    ByWay<uint32_t> counters{};  // 0 for none.
};

struct Layout {
    Routine routine;
    Blocks blocks;
    std::vector<Node> nodes;  // In the copy's order.
    std::map<uint32_t, uint32_t>
        amounts;          // The counters of masked and repeated instructions, by instruction.
    uint32_t strays = 0;  // The counter of indirect jumps that found no label.

    const arch::MovableInstruction& last_of(const Node& node) const {
        return routine.instructions[blocks.all[node.block].last];
    }
    bool has_way(const Node& node, Way way) const;
};

// Takes counters from `next_counter` on.
Layout lay_out(Routine routine, Binary& binary, const SamplesByAddress& samples, uint32_t& next_counter);

// How often each node's ways were taken.
std::vector<ByWay<uint64_t>> solve_ways(const Layout& layout, std::span<const uint64_t> counters);

}  // namespace sepia::counting
