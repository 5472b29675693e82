// Draws a function's source lines, and its instructions, each in a pane of their own.
#pragma once

#include <string>
#include <vector>

#include "features/terminal/model/weighed_code.h"
#include "features/terminal/screen/scroll.h"
#include "features/terminal/views/view.h"

namespace sepia::terminal {

struct Pane {
    Area area;
    Scroll& scroll;
    bool is_active = false;
};

struct CodePanes {
    const WeighedCode& code;
    uint64_t all = 0;  // The weight of the chosen samples.
    const Search& search;
    uint32_t line = kNone;  // The one that both panes set off.

    void draw_source(const Pane& pane) const;
    void draw_assembly(const Pane& pane) const;
};

std::string instruction_text(const Listing& listing, size_t id);

// Where it is in the source, with all of its text.
std::vector<std::string> describe_line(const WeighedCode& code, size_t id, uint64_t all);
std::vector<std::string> describe_instruction(const Listing& listing, size_t id);

}  // namespace sepia::terminal
