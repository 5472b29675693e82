// Keeps very deep stacks readable in text, by folding the middle of a long chain of calls into one line.
#pragma once

#include <string>
#include <vector>

#include "analyzer/query/branches.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

struct Line : Branch {
    std::string folded;  // Not empty where the line stands for many: "... 972 frames of even, odd".
};

// `lines` is a tree in preorder. A folded line has the self weight of all that it stands for.
std::vector<Line> fold_chains(const Profile& profile, const std::vector<Line>& lines);

// The cells of add_key_columns in the tree layout.
void add_line_cells(const Profile& profile, const Line& line, std::vector<Value>& cells);

// Says so, if the profile shows a function that calls itself as one frame.
void note_merged_recursion(const Profile& profile, Notes& notes);

}  // namespace sepia::analyzer
