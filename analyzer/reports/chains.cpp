#include "analyzer/reports/chains.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analyzer/render/numbers.h"
#include "analyzer/reports/columns.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kLongestChain = 32;
constexpr size_t kKeptAtEachEnd = 12;
constexpr size_t kMostNames = 3;

std::vector<uint32_t> count_children(const std::vector<Line>& lines) {
    std::vector<uint32_t> children(lines.size());
    std::vector<size_t> path;
    for (size_t index = 0; index < lines.size(); ++index) {
        while (!path.empty() && lines[path.back()].depth >= lines[index].depth) path.pop_back();
        if (!path.empty()) ++children[path.back()];
        path.push_back(index);
    }
    return children;
}

Line fold(const Profile& profile, std::span<const Line> chain) {
    Line folded = chain.front();
    folded.self = {};
    std::vector<std::string> names;
    for (const Line& line : chain) {
        folded.self += line.self;
        if (names.size() > kMostNames) continue;
        const std::string name = frame_label(profile, line.frame);
        if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    }
    folded.folded = "... " + counted(chain.size(), "frame");
    if (names.size() <= kMostNames) folded.folded += " of " + text::join(names, ", ");
    return folded;
}

}  // namespace

std::vector<Line> fold_chains(const Profile& profile, const std::vector<Line>& lines) {
    const std::vector<uint32_t> children = count_children(lines);
    std::vector<Line> kept;
    for (size_t start = 0, end = 0; start < lines.size(); start = end) {
        while (children[end] == 1) ++end;
        const auto chain = std::span(lines).subspan(start, ++end - start);
        if (chain.size() <= kLongestChain) {
            kept.insert(kept.end(), chain.begin(), chain.end());
            continue;
        }
        kept.insert(kept.end(), chain.begin(), chain.begin() + kKeptAtEachEnd);
        kept.push_back(fold(profile, chain.subspan(kKeptAtEachEnd, chain.size() - 2 * kKeptAtEachEnd)));
        kept.insert(kept.end(), chain.end() - kKeptAtEachEnd, chain.end());
    }
    return kept;
}

void add_line_cells(const Profile& profile, const Line& line, std::vector<Value>& cells) {
    const size_t first = cells.size();
    add_key_cells(profile, Layout::tree, line.group, line.frame, cells);
    if (line.folded.empty()) return;
    std::fill(cells.begin() + first, cells.end(), Value());
    cells.back() = line.folded;
}

void note_merged_recursion(const Profile& profile, Notes& notes) {
    if (!profile.merged_recursion) return;
    notes.push_back({"A function that calls itself is shown once. --limit 0 shows every call."});
}

}  // namespace sepia::analyzer
