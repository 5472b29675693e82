// A report as lines of text, in which each row of a table still knows where it leads.
#pragma once

#include <string>
#include <vector>

#include "analyzer/render/row_links.h"
#include "features/terminal/model/recording.h"
#include "features/terminal/screen/canvas.h"

namespace sepia::terminal {

struct MadeReport {
    Report report;
    uint64_t origin = 0;  // Of its times, in the recording.
};

struct SheetLine {
    std::string text;
    Look look = Look::plain;
    RowLinks links;                    // Timed as the recording is.
    std::vector<std::string> details;  // Of a row: each cell in full, and its stacks.
};

using Sheet = std::vector<SheetLine>;

Sheet sheet_of(const MadeReport& made, int width);

}  // namespace sepia::terminal
