#include "features/mpi/report/matrix_picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/numbers.h"

namespace sepia::analyzer::mpi {
namespace {

constexpr uint32_t kMostCellsAcross = 128;
static_assert(kMostCellsAcross * kMostCellsAcross + 1000 < kMostShapes);

constexpr Point kCorner{76, 44};
constexpr double kLargestSide = 512;
constexpr double kLargestCell = 72;  // With room for its figure.
constexpr double kLabelPitch = 44;
constexpr double kLegendWidth = 150;
constexpr double kPalest = 0.12;

struct Grid {
    uint32_t ranks = 0;
    uint32_t ranks_in_cell = 1;
    uint32_t cells = 0;
    double cell = 0;

    double side() const { return cells * cell; }

    std::string name(uint32_t index) const {
        const uint32_t first = index * ranks_in_cell;
        const uint32_t last = std::min(first + ranks_in_cell, ranks) - 1;
        return first == last ? fmt::format("rank {}", first) : fmt::format("ranks {}-{}", first, last);
    }
};

Shape label(Point at, std::string text, Anchor anchor, Ink ink = Ink::faint) {
    return {.figure = Figure::text, .points = {at}, .ink = ink, .text = std::move(text), .anchor = anchor};
}

// By the square root, so that a hundredth of the most can still be seen.
double strength_of(double share) {
    return kPalest + (1 - kPalest) * std::sqrt(share);
}

void add_axes(const Grid& grid, std::vector<Shape>& shapes) {
    const Point end{kCorner.x + grid.side(), kCorner.y + grid.side()};
    shapes.push_back(
        {Figure::line, {kCorner, {end.x, kCorner.y}, end, {kCorner.x, end.y}, kCorner}, Ink::grid});
    shapes.push_back(label({(kCorner.x + end.x) / 2, 10}, "To rank", Anchor::middle));
    shapes.emplace_back(label({10, (kCorner.y + end.y) / 2}, "From rank", Anchor::middle)).degrees = -90;
    const auto every = static_cast<uint32_t>(std::ceil(kLabelPitch / grid.cell));
    for (uint32_t index = 0; index < grid.cells; index += every) {
        const double along = (index + 0.5) * grid.cell;
        const std::string number = std::to_string(index * grid.ranks_in_cell);
        shapes.push_back(label({kCorner.x + along, kCorner.y - 12}, number, Anchor::middle));
        shapes.push_back(label({kCorner.x - 8, kCorner.y + along}, number, Anchor::end));
    }
}

void add_legend(const Grid& grid, uint64_t most, std::vector<Shape>& shapes) {
    Point at{kCorner.x + grid.side() + 24, kCorner.y};
    for (uint64_t bytes = most, steps = 0; bytes != 0 && steps < 4; bytes /= 4, ++steps, at.y += 20) {
        const double share = static_cast<double>(bytes) / static_cast<double>(most);
        shapes.push_back({Figure::box, {at, {at.x + 14, at.y + 14}}, Ink::blue, strength_of(share)});
        shapes.push_back(label({at.x + 20, at.y + 7}, format_value(bytes, Style::bytes), Anchor::start));
    }
}

}  // namespace

Picture matrix_picture(std::span<const Traffic> traffic, uint32_t ranks) {
    for (const Traffic& pair : traffic) ranks = std::max({ranks, pair.from + 1, pair.to + 1});
    Grid grid{ranks, (ranks + kMostCellsAcross - 1) / kMostCellsAcross};
    grid.cells = (ranks + grid.ranks_in_cell - 1) / grid.ranks_in_cell;
    grid.cell = std::min(kLargestCell, std::floor(kLargestSide / grid.cells));
    std::vector<Traffic> cells(size_t{grid.cells} * grid.cells);
    uint64_t most = 0;
    for (const Traffic& pair : traffic) {
        const uint32_t from = pair.from / grid.ranks_in_cell;
        const uint32_t to = pair.to / grid.ranks_in_cell;
        Traffic& cell = cells[from * grid.cells + to];
        cell = {from, to, cell.count + pair.count, cell.bytes + pair.bytes};
        most = std::max(most, cell.bytes);
    }

    Picture picture{"The bytes that each rank sent to each other", kCorner.x + grid.side() + kLegendWidth,
                    kCorner.y + std::max(grid.side(), 80.0) + 8};
    add_axes(grid, picture.shapes);
    add_legend(grid, most, picture.shapes);
    const double gap = grid.cell >= 12 ? 1 : 0;
    for (const Traffic& cell : cells) {
        if (cell.count == 0) continue;
        const Point at{kCorner.x + cell.to * grid.cell, kCorner.y + cell.from * grid.cell};
        const double strength =
            strength_of(most == 0 ? 0 : static_cast<double>(cell.bytes) / static_cast<double>(most));
        const std::string bytes = format_value(cell.bytes, Style::bytes);
        const std::string tip = fmt::format("From {} to {}\n{} in {}", grid.name(cell.from),
                                            grid.name(cell.to), bytes, counted(cell.count, "message"));
        picture.shapes.push_back(
            {.points = {{at.x + gap, at.y + gap}, {at.x + grid.cell - gap, at.y + grid.cell - gap}},
             .ink = Ink::blue,
             .strength = strength,
             .tip = tip,
             .links = {.rank = cell.from * grid.ranks_in_cell}});
        if (grid.cell < kLargestCell) continue;
        Shape& figure =
            picture.shapes.emplace_back(label({at.x + grid.cell / 2, at.y + grid.cell / 2}, bytes,
                                              Anchor::middle, strength > 0.7 ? Ink::paper : Ink::text));
        figure.tip = tip;
    }
    return picture;
}

}  // namespace sepia::analyzer::mpi
