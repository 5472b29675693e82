// The rows of a call tree as far as the user has opened it, from the roots down or from the leaves up.
#pragma once

#include <unordered_map>
#include <vector>

#include "features/terminal/model/figures.h"

namespace sepia::terminal {

enum class Direction : uint8_t { top_down, bottom_up };

// The same for a row in the figures of every choice: it stands for the functions that lead to it.
using PathMark = uint64_t;
inline constexpr PathMark kRootPath = 0;
PathMark path_below(PathMark parent, FunctionMark function);

enum class Opening : uint8_t {
    closed,
    open,
    heavy_paths,  // Also each row below that has a tenth of its weight.
};
using Openings = std::unordered_map<PathMark, Opening>;

struct OutlineRow {
    PathMark path = 0;
    FrameId frame = 0;
    uint32_t depth = 0;
    uint64_t weight = 0;
    uint64_t other_weight = 0;  // From the top, its own; from the bottom, that of the row that it is under.
    bool has_more = false;
    bool is_open = false;
};

struct Outline {
    SharedFigures figures;
    std::vector<OutlineRow> rows;
    uint32_t depth = 0;  // Of the deepest row.
};

Outline outline_of(SharedFigures figures, Direction direction, const Openings& openings);

// The calls of the functions that a search finds, but for those within another such call.
struct Finds {
    uint64_t weight = 0;
    size_t count = 0;
    std::vector<std::vector<FunctionMark>> paths;  // Of the heaviest, from below the root on.
};

Finds find_calls(const Figures& figures, const Search& search);

}  // namespace sepia::terminal
