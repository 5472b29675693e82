#include "analyzer/html/cells.h"
#include "common/os/clock.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace sepia::analyzer {
namespace {

constexpr uint64_t kMostBins = 2000;
constexpr uint32_t kFewestBins = 32;
constexpr size_t kMostCells = 1'500'000;

auto key_of(const Cell& cell) {
    return std::tie(cell.bin, cell.thread, cell.series, cell.stack);
}

}  // namespace

// Widths go 1, 2, 5, 10, so that a range has round ends.
Cells::Cells(uint64_t microseconds) : next_merge_(2 * kMostCells) {
    for (unsigned step = 0; microseconds / width_ >= kMostBins; ++step)
        width_ = step % 3 == 1 ? width_ / 2 * 5 : width_ * 2;
    bins_ = microseconds / width_ + 1;
}

void Cells::add(uint64_t microseconds, Cell cell) {
    cell.bin = std::min<uint64_t>(microseconds / width_, bins_ - 1);
    cells_.push_back(cell);
    if (cells_.size() == next_merge_) merge();
}

void Cells::spread(uint64_t microseconds, Cell cell) {
    for (uint64_t left = cell.weight; left != 0; left -= cell.weight) {
        const uint64_t next = (microseconds / width_ + 1) * width_;
        cell.weight = next >= bins_ * width_ ? left : std::min(left, (next - microseconds) * kMicrosecond);
        add(std::exchange(microseconds, next), cell);
    }
}

void Cells::merge() {
    while (true) {
        std::sort(cells_.begin(), cells_.end(),
                  [](const Cell& one, const Cell& other) { return key_of(one) < key_of(other); });
        size_t kept = 0;
        for (const Cell& cell : cells_) {
            if (kept != 0 && key_of(cells_[kept - 1]) == key_of(cell)) {
                cells_[kept - 1].weight += cell.weight;
            } else {
                cells_[kept++] = cell;
            }
        }
        cells_.resize(kept);
        next_merge_ = 2 * std::max(kept, kMostCells);
        if (kept <= kMostCells || bins_ < 2 * kFewestBins) return;
        width_ *= 2;
        bins_ = (bins_ + 1) / 2;
        for (Cell& cell : cells_) cell.bin /= 2;
    }
}

void Cells::renumber_threads(const std::vector<uint32_t>& numbers) {
    for (Cell& cell : cells_) cell.thread = numbers[cell.thread];
    merge();
}

// Cells that differ in their stack alone make a run, within which stacks are stored as steps.
void Cells::write(const std::vector<uint64_t>& scales, Payload& payload) const {
    std::vector<std::pair<Cell, uint64_t>> runs;  // The last cell, and how many there are.
    std::vector<uint64_t> steps;
    for (const Cell& cell : cells_) {
        const Cell start{cell.bin, cell.thread, cell.series};
        if (runs.empty() || key_of(runs.back().first) < key_of(start)) runs.emplace_back(start, 0);
        steps.push_back(cell.stack - std::exchange(runs.back().first, cell).stack);
        ++runs.back().second;
    }
    payload.add_column("runBin", runs, [](const auto& run) { return run.first.bin; });
    payload.add_column("runThread", runs, [](const auto& run) { return run.first.thread; });
    payload.add_column("runSeries", runs, [](const auto& run) { return run.first.series; });
    payload.add_column("runLength", runs, [](const auto& run) { return run.second; });
    payload.add_column("cellStackStep", steps);
    payload.add_column("cellWeight", cells_, [&scales](const Cell& cell) {
        return (cell.weight + scales[cell.series] / 2) / scales[cell.series];
    });
}

}  // namespace sepia::analyzer
