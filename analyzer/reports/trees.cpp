#include "analyzer/reports/trees.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <queue>

#include "analyzer/reports/chains.h"
#include "analyzer/reports/columns.h"
#include "common/text/shell.h"

namespace sepia::analyzer {
namespace {

struct Direction {
    const char* name;
    const char* title;
    decltype(&walk_top_down) walk;
    bool from_leaves;
    // What text shows by default.
    uint64_t rows;
    uint64_t roots;
    double least_percent;
    bool has_totals = true;

    // Never more than its parent's, so that the rows which rank highest form a tree. Far callers rank lower,
    // or the hottest function's stack would crowd out all other functions.
    double rank(const Branch& branch) const {
        return static_cast<double>(branch.total.weight) / (from_leaves ? branch.depth + 1 : 1);
    }
};

constexpr Direction kTopDown{
    "top-down", "Top-down: callees below their callers", walk_top_down, false, 80, 30, 0.5};
constexpr Direction kBottomUp{
    "bottom-up", "Bottom-up: callers below the hot code", walk_bottom_up, true, 60, 12, 0.1, false};
constexpr Direction kBottomUpByTotal{"bottom-up",
                                     "Bottom-up: callers below each function, with its callees' time",
                                     walk_bottom_up_by_total,
                                     true,
                                     60,
                                     12,
                                     0.1};

struct Excerpt {
    std::vector<Line> lines;
    bool is_whole = true;
};

// Tracks the highest ranks so far. Of equal ones the earlier wins, as a parent must.
class Leaders {
public:
    explicit Leaders(uint64_t size) : size_(size) {}

    bool admit(double rank) {
        if (ranks_.size() == size_ && rank <= ranks_.top()) return false;
        if (ranks_.size() == size_) ranks_.pop();
        ranks_.push(rank);
        return true;
    }

private:
    uint64_t size_;
    std::priority_queue<double, std::vector<double>, std::greater<>> ranks_;
};

void keep_highest(const Direction& direction, uint64_t limit, Excerpt& excerpt) {
    if (excerpt.lines.size() <= limit) return;
    std::vector<std::pair<double, size_t>> order;
    for (const Line& line : excerpt.lines) order.emplace_back(-direction.rank(line), order.size());
    std::nth_element(order.begin(), order.begin() + limit, order.end());
    std::vector<Line> kept;
    for (size_t index = 0; index < excerpt.lines.size(); ++index) {
        const Line& line = excerpt.lines[index];
        if (std::pair(-direction.rank(line), index) < order[limit]) kept.push_back(line);
    }
    excerpt = {std::move(kept), false};
}

Excerpt take_excerpt(const Profile& profile, const Direction& direction, const Request& request) {
    const Series& series = profile.series.front();
    const uint64_t limit = request.row_limit(direction.rows);
    const double least = request.limit ? 0 : series.selected.weight * direction.least_percent / 100;
    // A chain that will be folded must not use up the limit.
    const bool folds = !request.limit && !direction.from_leaves;
    Leaders leaders(folds ? UINT64_MAX : limit);
    Excerpt excerpt;
    uint64_t roots = 0;
    direction.walk(profile, series, [&](const Branch& branch) {
        const bool is_shown =
            branch.depth == 0 ? request.limit || roots++ < direction.roots : branch.total.weight >= least;
        const bool wanted = is_shown && leaders.admit(direction.rank(branch));
        excerpt.is_whole &= wanted;
        if (wanted) excerpt.lines.push_back({branch});
        return wanted ? Next::descend : Next::skip;
    });
    if (folds) excerpt.lines = fold_chains(profile, excerpt.lines);
    keep_highest(direction, limit, excerpt);
    return excerpt;
}

std::vector<Column> columns_of(const Profile& profile, const Direction& direction) {
    const Series& series = profile.series.front();
    std::vector<Column> columns;
    if (direction.has_totals) add_weight_columns(series, "total", "Total", columns);
    add_weight_columns(series, "self", "Self", columns);
    columns.push_back({"samples", "", Style::count});
    columns.push_back({"depth", "", Style::count});
    add_key_columns(profile.query, Layout::tree, columns);
    return columns;
}

Row row_of(const Profile& profile, const Direction& direction, const Line& line) {
    const Series& series = profile.series.front();
    Row row{.depth = line.depth, .marked = direction.from_leaves && line.depth == 0};
    add_weight_cells(series, line.total.weight, row.cells);
    if (direction.has_totals) add_weight_cells(series, line.self.weight, row.cells);
    row.cells.emplace_back(line.total.samples);
    row.cells.emplace_back(uint64_t{line.depth});
    add_line_cells(profile, line, row.cells);
    return row;
}

// Whoever filters on a function here mostly wants its callers, and would get those of a part of its time.
void note_function_filter(const Query& query, Notes& notes) {
    const auto filter = std::ranges::find_if(
        query.filters, [](const Filter& each) { return each.key == Key::function && !each.negated; });
    if (filter == query.filters.end()) return;
    notes.push_back(
        {fmt::format("--filter {} keeps only the samples in that function's own code, and none in "
                     "what it calls. For the callers of all its time, run: sepia report callers "
                     "--function {}",
                     filter_text(*filter), text::shell_word(filter->pattern))});
}

Report tree_report(const Parts& parts, const Request& request, const Direction& direction) {
    const auto profile = std::make_shared<const Profile>(run_query(parts, request.stack_query()));
    Section section{.table = Table{.columns = columns_of(*profile, direction)}};
    if (request.row_limit(direction.rows) == UINT64_MAX) {
        section.table->generate = [profile, &direction](const RowVisitor& visit) {
            direction.walk(*profile, profile->series.front(), [&](const Branch& branch) {
                return visit(row_of(*profile, direction, {branch})) ? Next::descend : Next::stop;
            });
        };
    } else {
        const Excerpt excerpt = take_excerpt(*profile, direction, request);
        for (const Line& line : excerpt.lines)
            section.table->rows.push_back(row_of(*profile, direction, line));
        if (!excerpt.is_whole) {
            section.notes.push_back({fmt::format(
                "Left out: lighter branches. --limit N shows more, 0 all; {} follows one function.",
                direction.from_leaves ? "'sepia report callers --function NAME'" : "--filter stack=NAME")});
        }
    }
    note_merged_recursion(*profile, section.notes);
    Section overview = heading(direction.title, parts, *profile);
    if (direction.from_leaves) note_function_filter(request.query, overview.notes);
    return {direction.name, {std::move(overview), std::move(section)}};
}

}  // namespace

Report top_down_report(const Parts& parts, const Request& request) {
    return tree_report(parts, request, kTopDown);
}

Report bottom_up_report(const Parts& parts, const Request& request, const Ordering& ordering) {
    return tree_report(parts, request, ordering.order == Order::self ? kBottomUp : kBottomUpByTotal);
}

}  // namespace sepia::analyzer
