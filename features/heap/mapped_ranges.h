// The anonymous mappings of one process, which may be unmapped or made accessible piece by piece.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "features/heap/heap_slices.h"

namespace sepia::collector::heap {

struct MappedRange {
    uint64_t start = 0;
    uint64_t end = 0;
    std::optional<SiteId> site;  // Nothing while it is only reserved.
    Nanoseconds born = 0;
    bool is_block = true;  // Of the pieces of one mapping, just one is.

    HeapAmount amount() const { return {end - start, is_block, 0, is_block}; }
};

class MappedRanges {
public:
    // It must overlap no other.
    void add(const MappedRange& range) {
        if (range.start < range.end) by_end_.emplace(range.end, range);
    }

    // Removes what lies between the two, and returns it.
    std::vector<MappedRange> take(uint64_t start, uint64_t end) {
        std::vector<MappedRange> taken;
        auto next = by_end_.upper_bound(start);
        while (start < end && next != by_end_.end() && next->second.start < end) {
            MappedRange piece = next->second;
            next = by_end_.erase(next);
            const auto leave = [&](uint64_t from, uint64_t to) {
                if (from < to) add({from, to, piece.site, piece.born, std::exchange(piece.is_block, false)});
            };
            leave(piece.start, start);
            leave(end, piece.end);
            piece.start = std::max(piece.start, start);
            piece.end = std::min(piece.end, end);
            taken.push_back(piece);
        }
        return taken;
    }

private:
    std::map<uint64_t, MappedRange> by_end_;
};

}  // namespace sepia::collector::heap
