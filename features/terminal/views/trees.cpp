// The call tree, from its roots down or from the hot functions up, with rows that open and close.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analyzer/render/numbers.h"
#include "features/terminal/screen/scroll.h"
#include "features/terminal/views/found_calls.h"
#include "features/terminal/views/function_rows.h"
#include "features/terminal/views/views.h"

namespace sepia::terminal {
namespace {

// Keeps names in view however deep the rows are: beyond the room, a count stands for the outer levels.
class Indentation {
public:
    Indentation(uint32_t deepest, uint32_t cursor, int width)
        : room_(std::max(width / 4, 6)), step_(2 * deepest <= room_ ? 2 : 1) {
        const uint32_t jump = room_ / 2;
        if (cursor > room_) hidden_ = (cursor - jump) / jump * jump;
    }

    std::string of(const OutlineRow& row) const {
        const uint32_t levels = row.depth - std::min(row.depth, hidden_);
        std::string guide(std::min(levels * step_, room_), ' ');
        if (hidden_ != 0 || levels * step_ > room_) {
            const std::string depth = std::to_string(row.depth);
            guide = hidden_ != 0 ? fmt::format("{:<4}{}", depth, guide)
                                 : fmt::format("{:>{}} ", depth, room_ - 1);
        }
        return guide + (!row.has_more ? "  " : row.is_open ? "- " : "+ ");
    }

private:
    uint32_t room_;
    uint32_t step_;
    uint32_t hidden_ = 0;
};

class TreeView final : public View {
public:
    explicit TreeView(Direction direction) : direction_(direction) {}

    void arrive(Context& context) override {
        if (direction_ == Direction::top_down || context.function == kNoFunction) return;
        if (context.function != pointed_) follow(path_below(kRootPath, context.function));
    }

    void draw(Area area, Context& context) override {
        const SharedFigures figures = context.model.tree();
        if (draw_absence(area, context, figures.get())) return shown_.reset();
        const bool is_top_down = direction_ == Direction::top_down;
        if (const auto path = is_top_down ? found_.update(figures, context) : std::nullopt) open_path(*path);
        const auto outline =
            context.model.derive(later_, {"", std::to_string(changes_)}, figures,
                                 [direction = direction_, openings = openings_](const SharedFigures& all) {
                                     return outline_of(all, direction, openings);
                                 });
        if (std::exchange(shown_, outline) != outline || seeks_) put_cursor_back();
        if (!outline || outline->rows.empty()) return draw_waiting(area, later_.failure());
        const std::vector<OutlineRow>& rows = outline->rows;
        scroll_.fit(rows.size(), area.height() - 1);

        const Indentation indentation(outline->depth, rows[scroll_.cursor()].depth, area.width());
        const uint64_t all = outline->figures->series().selected.weight;
        std::vector<FunctionRow> shown;
        for (size_t index = scroll_.top(); index < scroll_.end(); ++index) {
            const OutlineRow& row = rows[index];
            shown.push_back({.frame = row.frame,
                             .weight = row.weight,
                             .other_percent = is_top_down ? percent_of(row.other_weight, all)
                                                          : percent_of(row.weight, row.other_weight),
                             .guide = indentation.of(row),
                             .has_cursor = index == scroll_.cursor()});
        }
        RowTitles titles = is_top_down ? RowTitles{"Total", "Self", "Callees below their callers"}
                                       : RowTitles{"Share", "Of it", "Callers below their callees"};
        if (!found_.summary().empty()) titles.name = found_.summary();
        draw_function_rows(area, *outline->figures, titles, shown, context);
        pointed_ = context.pointed;
    }

    bool press(Press press, Context& /*context*/) override {
        if (!shown_ || shown_->rows.empty()) return false;
        const OutlineRow& row = shown_->rows[scroll_.cursor()];
        if (press == '*') {
            set(row.path, Opening::heavy_paths);
        } else if (press == key::kEnter || press == (row.is_open ? key::kLeft : key::kRight)) {
            set(row.path, row.is_open ? Opening::closed : Opening::open);
        } else if (press == key::kLeft) {
            size_t parent = scroll_.cursor();
            while (row.depth != 0 && shown_->rows[parent].depth >= row.depth) --parent;
            scroll_.jump_to(parent);
        } else if (!scroll_.press(press == key::kRight ? key::kDown : press)) {
            return false;
        }
        follow_cursor();
        return true;
    }

    void find(int step, Context& context) override {
        if (direction_ == Direction::top_down) return found_.step(step);
        if (!shown_) return;
        const auto is_found = [&](size_t row) {
            return shown_->figures->matches(shown_->rows[row].frame, context.search);
        };
        const auto row =
            next_found(step == 0 ? 0 : scroll_.cursor(), shown_->rows.size(), step, context, is_found);
        if (row) follow(shown_->rows[*row].path);
    }

    const char* hints() const override { return "Enter open  * heavy paths  c callers"; }

private:
    void set(PathMark path, Opening opening) {
        openings_[path] = opening;
        ++changes_;
    }

    void open_path(const std::vector<FunctionMark>& functions) {
        PathMark path = kRootPath;
        for (const FunctionMark function : functions) {
            const auto opening = openings_.find(path);
            if (opening == openings_.end() || opening->second == Opening::closed) set(path, Opening::open);
            path = path_below(path, function);
        }
        follow(path);
    }

    void follow(PathMark path) {
        followed_ = path;
        seeks_ = true;
    }

    void follow_cursor() { followed_ = shown_->rows[scroll_.cursor()].path; }

    void put_cursor_back() {
        if (!shown_) return;
        seeks_ = false;
        const auto row = std::ranges::find(shown_->rows, followed_, &OutlineRow::path);
        if (row != shown_->rows.end()) scroll_.jump_to(row - shown_->rows.begin());
    }

    Direction direction_;
    Openings openings_;
    uint64_t changes_ = 0;
    Later<Outline> later_;
    std::shared_ptr<const Outline> shown_;
    FoundCalls found_;
    PathMark followed_ = kRootPath;
    FunctionMark pointed_ = kNoFunction;
    bool seeks_ = false;
    Scroll scroll_;
};

}  // namespace

std::unique_ptr<View> tree_view(Direction direction) {
    return std::make_unique<TreeView>(direction);
}

}  // namespace sepia::terminal
