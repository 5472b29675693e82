// A hash table from pairs of ids to ids, in one block of memory. It holds millions of tree nodes, for which
// std::unordered_map would take several times the room and the cache misses.
#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/query/huge_pages.h"
#include "analyzer/query/profile.h"

namespace sepia::analyzer {

// Not __builtin_prefetch: GCC 12 takes a function that does nothing else for pure, and drops its calls.
inline void fetch_ahead(const void* address) {
    asm volatile("prefetcht0 (%0)" : : "r"(address));
}

inline uint64_t hash_ids(uint64_t one, uint64_t other) {
    const auto product = static_cast<__uint128_t>(one ^ 0x9E3779B97F4A7C15) * (other ^ 0xD6E8FEB86659FD93);
    const uint64_t mixed = static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
    return (mixed * 0x9E3779B97F4A7C15) >> 32;
}

class IdMap {
public:
    // kNone where absent.
    uint32_t find(uint32_t one, uint32_t other) const { return slots_[position(one, other)].id; }

    // The pair's id, which is `id` if the pair is new.
    uint32_t insert(uint32_t one, uint32_t other, uint32_t id) {
        if (10 * size_ >= 7 * slots_.size()) grow();
        Slot& slot = slots_[position(one, other)];
        if (slot.id == kNone) {
            slot = {one, other, id};
            ++size_;
        }
        return slot.id;
    }

    // A search often runs on into the next cache line.
    void prefetch(uint32_t one, uint32_t other) const {
        const size_t index = home(one, other);
        fetch_ahead(&slots_[index]);
        fetch_ahead(&slots_[(index + 4) & (slots_.size() - 1)]);
    }

private:
    struct Slot {
        uint32_t one = 0;
        uint32_t other = 0;
        uint32_t id = kNone;
    };

    size_t home(uint32_t one, uint32_t other) const { return hash_ids(one, other) & (slots_.size() - 1); }

    size_t position(uint32_t one, uint32_t other) const {
        size_t index = home(one, other);
        while (slots_[index].id != kNone && (slots_[index].one != one || slots_[index].other != other)) {
            index = (index + 1) & (slots_.size() - 1);
        }
        return index;
    }

    void grow() {
        LargeVector<Slot> old(2 * slots_.size());
        old.swap(slots_);
        for (const Slot& slot : old) {
            if (slot.id != kNone) slots_[position(slot.one, slot.other)] = slot;
        }
    }

    LargeVector<Slot> slots_ = LargeVector<Slot>(64);
    size_t size_ = 0;
};

// Grows a tree in `nodes`, where a node has one child for each frame.
class TreeBuilder {
public:
    explicit TreeBuilder(std::vector<Node>& nodes) : nodes_(nodes) {}

    NodeId child(NodeId parent, FrameId frame) {
        const NodeId node = children_.insert(parent, frame, nodes_.size());
        if (node == nodes_.size()) nodes_.push_back({parent, frame});
        return node;
    }

    void prefetch(NodeId parent, FrameId frame) const { children_.prefetch(parent, frame); }

private:
    std::vector<Node>& nodes_;
    IdMap children_;
};

}  // namespace sepia::analyzer
