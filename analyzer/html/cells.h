// A page's samples, added up by a short stretch of time, thread, event and stack.
#pragma once

#include <vector>

#include "analyzer/html/payload.h"

namespace sepia::analyzer {

struct Cell {
    uint32_t bin = 0;
    uint32_t thread = 0;
    uint32_t series = 0;
    uint32_t stack = 0;
    uint64_t weight = 0;
};

// Bins are widened as needed to bound the number of cells, and so the page's size.
class Cells {
public:
    explicit Cells(uint64_t microseconds);

    // Sets the cell's bin.
    void add(uint64_t microseconds, Cell cell);

    // For a wait, whose weight is its nanoseconds: each bin gets the part that lies in it.
    void spread(uint64_t microseconds, Cell cell);

    // After the last.
    void renumber_threads(const std::vector<uint32_t>& numbers);

    uint64_t bin_microseconds() const { return width_; }
    uint32_t bins() const { return bins_; }

    // `scales` is by series: the weight that the page counts as one.
    void write(const std::vector<uint64_t>& scales, Payload& payload) const;

private:
    void merge();

    uint64_t width_ = 1;
    uint32_t bins_ = 1;
    std::vector<Cell> cells_;
    size_t next_merge_ = 0;
};

}  // namespace sepia::analyzer
