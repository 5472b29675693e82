// The flame graph, with its root at the top: a box is as wide as its share, and the heaviest callee is
// leftmost.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "features/terminal/views/found_calls.h"
#include "features/terminal/views/function_rows.h"
#include "features/terminal/views/views.h"

namespace sepia::terminal {
namespace {

constexpr int kLeastColumnsForAName = 4;

struct Box {
    NodeId node = kNone;  // None where it stands for several that are each narrower than a column.
    double left = 0;
    double right = 0;

    int first() const { return static_cast<int>(std::lround(left)); }
    int columns() const { return static_cast<int>(std::lround(right)) - first(); }
};

using Level = std::vector<Box>;

// `columns_a_weight` is the scale. Only boxes that can be seen are visited, so this takes no longer for a
// larger tree.
Level level_below(const Figures& figures, const Level& level, double columns_a_weight) {
    Level below;
    for (const Box& parent : level) {
        if (parent.node == kNone) continue;
        double left = parent.left;
        for (const NodeId child : figures.children(parent.node)) {
            const double width = static_cast<double>(figures.total(child)) * columns_a_weight;
            if (width < 1) {
                const auto own = static_cast<double>(figures.series().self[parent.node].weight);
                below.push_back({kNone, left, parent.right - own * columns_a_weight});
                break;
            }
            below.push_back({child, left, left + width});
            left += width;
        }
    }
    return below;
}

Look look_of_box(const Figures& figures, FrameId frame, size_t place) {
    const result::ModuleKind kind = figures.kind(frame);
    if (kind == result::ModuleKind::kernel) return Look::kernel_box;
    if (kind == result::ModuleKind::script) return Look::script_box;
    return place % 2 == 0 ? Look::own_box : Look::other_own_box;
}

class FlameView final : public View {
public:
    void arrive(Context& /*context*/) override {}

    void draw(Area area, Context& context) override {
        figures_ = context.model.tree();
        if (draw_absence(area, context, figures_.get())) return figures_.reset();
        if (auto path = found_.update(figures_, context)) {
            wanted_ = std::move(*path);
            zoom_ = 0;
        }
        const Area heading = area.take_top(1);
        find_cursor();
        lay_out(area.width(), area.height());

        const size_t depth = path_.size() - 1;
        // Two callers stay in view, and all other rows go to the callees.
        const size_t room = std::max(area.height(), 1);
        const size_t top = std::min(depth - std::min({depth, size_t{2}, room - 1}),
                                    levels_.size() - std::min(levels_.size(), room));
        for (size_t level = top; level < std::min(levels_.size(), top + room); ++level)
            draw_level(area, static_cast<int>(level - top), level, context.search);

        const NodeId node = path_.back();
        const Series& series = figures_->series();
        context.point_at(*figures_, figures_->node(node).frame);
        heading.put(1, 0,
                    fmt::format("{} total, {} self, {}, at depth {}{}",
                                format_percent(percent_of(figures_->total(node), series.selected.weight)),
                                format_percent(percent_of(series.self[node].weight, series.selected.weight)),
                                format_weight(figures_->total(node), series.unit), depth,
                                zoom_ == 0 ? "" : ", zoomed"),
                    Look::strong);
        if (!found_.summary().empty())
            heading.put_before(heading.width(), 0, "  " + found_.summary(), Look::match);
    }

    bool press(Press press, Context& /*context*/) override {
        if (!figures_) return false;
        const size_t depth = path_.size() - 1;
        NodeId node = path_.back();
        if (press == key::kEnter) {
            zoom_ = zoom_ == depth ? 0 : depth;
        } else if (press == key::kHome) {
            node = 0;
        } else if (press == key::kUp || press == key::kPageUp) {
            node = path_[depth - std::min<size_t>(depth, press == key::kUp ? 1 : kPage)];
        } else if (press == key::kDown || press == key::kPageDown || press == key::kEnd) {
            size_t steps = press == key::kDown ? 1 : press == key::kPageDown ? kPage : SIZE_MAX;
            while (steps-- > 0 && heaviest_callee(node) != kNone) node = heaviest_callee(node);
        } else if (press == key::kLeft || press == key::kRight) {
            node = beside(press == key::kLeft ? -1 : 1);
        } else {
            return false;
        }
        wanted_.emplace();
        for (; node != 0; node = figures_->node(node).parent)
            wanted_->push_back(figures_->mark(figures_->node(node).frame));
        std::ranges::reverse(*wanted_);
        zoom_ = std::min(zoom_, wanted_->size());
        return true;
    }

    void find(int step, Context& /*context*/) override { found_.step(step); }

    const char* hints() const override { return "Enter zoom  c callers  a source"; }

private:
    static constexpr size_t kPage = 10;

    NodeId heaviest_callee(NodeId node) const {
        const auto children = figures_->children(node);
        return children.empty() || figures_->total(children.front()) == 0 ? kNone : children.front();
    }

    // The next box of the cursor's row; from the last one there, its next sibling, which is too narrow to
    // see.
    NodeId beside(int step) const {
        const NodeId node = path_.back();
        if (node == 0) return node;
        const Level& level = levels_[path_.size() - 1];
        for (auto at = std::ranges::find(level, node, &Box::node) - level.begin() + step;
             at >= 0 && at < std::ssize(level); at += step) {
            if (level[at].node != kNone) return level[at].node;
        }
        const auto siblings = figures_->children(figures_->node(node).parent);
        const auto at = std::ranges::find(siblings, node) - siblings.begin() + step;
        return at >= 0 && at < std::ssize(siblings) && figures_->total(siblings[at]) != 0 ? siblings[at]
                                                                                          : node;
    }

    // At first, where the calls that nearly all stacks begin with end.
    void find_cursor() {
        path_.assign(1, 0);
        for (size_t depth = 0; heaviest_callee(path_.back()) != kNone; ++depth) {
            const auto children = figures_->children(path_.back());
            const auto is_next = [&](NodeId child) {
                if (!wanted_) return figures_->total(child) > figures_->total(0) / 10 * 9;
                return depth < wanted_->size() && figures_->total(child) != 0 &&
                       figures_->mark(figures_->node(child).frame) == (*wanted_)[depth];
            };
            const auto next = std::ranges::find_if(children, is_next);
            if (next == children.end()) break;
            path_.push_back(*next);
        }
    }

    // Zooms in as far as the cursor's box needs in order to be seen.
    void lay_out(int width, int height) {
        const auto scale = [&](size_t depth) {
            return width / static_cast<double>(figures_->total(path_[depth]));
        };
        size_t zoom = std::min(zoom_, path_.size() - 1);
        while (zoom + 1 < path_.size() &&
               static_cast<double>(figures_->total(path_.back())) * scale(zoom) < 1)
            ++zoom;
        zoom_ = std::max(zoom_, zoom);
        levels_.clear();
        for (size_t depth = 0; depth <= zoom; ++depth)
            levels_.push_back({{path_[depth], 0, static_cast<double>(width)}});
        while (levels_.size() < path_.size() + height) {
            Level below = level_below(*figures_, levels_.back(), scale(zoom));
            if (below.empty()) break;
            levels_.push_back(std::move(below));
        }
    }

    void draw_level(const Area& area, int y, size_t depth, const Search& search) const {
        size_t place = depth;
        for (const Box& box : levels_[depth]) {
            const int columns = box.columns();
            if (box.node == kNone) {
                area.put(box.first(), y, std::string(std::max(columns, 0), '.'), Look::faint);
                continue;
            }
            const FrameId frame = figures_->node(box.node).frame;
            const bool has_cursor = box.node == path_.back();
            const Look look = has_cursor                         ? Look::cursor
                              : figures_->matches(frame, search) ? Look::match
                                                                 : look_of_box(*figures_, frame, place++);
            Area inside = area;
            inside.take_left(box.first());
            inside = inside.take_left(columns);
            const std::string name = figures_->name(frame);
            // In a narrow box, the start of a name says more than its ends with a gap between them.
            const size_t scope = name.substr(0, name.find_first_of("<(")).rfind("::");
            const std::string label = columns > 24 ? fitted_name(name, columns - 2)
                                      : columns < kLeastColumnsForAName
                                          ? ""
                                          : name.substr(scope == std::string::npos ? 0 : scope + 2, columns);
            inside.put(inside.put(0, y, has_cursor ? ">" : "["), y, label);
            if (columns > 1) inside.put(columns - 1, y, has_cursor ? "<" : "]");
            inside.restyle(0, y, columns, look);
        }
    }

    SharedFigures figures_;
    std::optional<std::vector<FunctionMark>> wanted_;  // The way to the cursor, once the user has moved it.
    std::vector<NodeId> path_;                         // As much of it as these figures have, with the root.
    size_t zoom_ = 0;                                  // The depth on it whose box takes the whole width.
    std::vector<Level> levels_;
    FoundCalls found_;
};

}  // namespace

std::unique_ptr<View> flame_view() {
    return std::make_unique<FlameView>();
}

}  // namespace sepia::terminal
