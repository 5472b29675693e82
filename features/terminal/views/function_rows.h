// Draws rows of functions with their weights, as the list, the callers and both trees have them.
#pragma once

#include <span>
#include <string>

#include "features/terminal/views/view.h"

namespace sepia::terminal {

struct FunctionRow {
    FrameId frame = 0;
    uint64_t weight = 0;  // Shown as a share of the chosen samples, and as an amount.
    double other_percent = 0;
    std::string guide;   // Before the name,
    std::string remark;  // and after it.
    bool has_cursor = false;
};

struct RowTitles {
    std::string weight;
    std::string other;
    std::string name;
};

// The titles take the area's first row. Without any, it is the first function's.
void draw_function_rows(Area area, const Figures& figures, const RowTitles& titles,
                        std::span<const FunctionRow> rows, Context& context);

// By how much it matters.
Look look_of_share(double percent);

// Shortened as reports do it.
std::string fitted_name(const std::string& name, int width);

}  // namespace sepia::terminal
