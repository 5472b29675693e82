// One function, with those that call it and those that it calls. Enter walks to any of them.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/calls.h"
#include "analyzer/render/numbers.h"
#include "features/terminal/screen/scroll.h"
#include "features/terminal/views/function_rows.h"
#include "features/terminal/views/views.h"

namespace sepia::terminal {
namespace {

struct Neighbours {
    SharedFigures figures;
    std::optional<FrameId> frame;
    Calls calls;

    // Row 0 is the function itself. The callers follow, and then the callees.
    size_t rows() const { return 1 + calls.callers.size() + calls.callees.size(); }
    size_t first_callee() const { return 1 + calls.callers.size(); }
    FrameId frame_at(size_t row) const {
        if (row == 0) return *frame;
        return (row < first_callee() ? calls.callers[row - 1] : calls.callees[row - first_callee()]).frame;
    }
};

Neighbours neighbours_of(const SharedFigures& figures, FunctionMark function) {
    Neighbours found{figures, figures->find(function)};
    if (!found.frame) return found;
    const uint32_t id = figures->profile().frames[*found.frame].function;
    found.calls = calls_of(figures->profile(), figures->series(), {&id, 1});
    std::erase_if(found.calls.callers, [&](const Call& call) {
        return figures->profile().frames[call.frame].kind == FrameKind::group || call.amount.weight == 0;
    });
    std::erase_if(found.calls.callees, [](const Call& call) { return call.amount.weight == 0; });
    return found;
}

class CallersView final : public View {
public:
    void arrive(Context& /*context*/) override { all_.jump_to(0); }

    void draw(Area area, Context& context) override {
        shown_.reset();
        const SharedFigures figures = context.model.tree();
        if (draw_absence(area, context, figures.get()) || !subject_of(area, context, *figures)) return;
        const auto found = context.model.derive(
            later_, {std::to_string(context.function)}, figures,
            [function = context.function](const SharedFigures& all) { return neighbours_of(all, function); });
        if (!found || !found->frame) return draw_waiting(area, later_.failure());
        shown_ = found;
        const Calls& calls = found->calls;
        all_.fit(found->rows(), std::max(area.height() / 2 - 2, 1));

        const FunctionRow itself{
            .frame = *found->frame,
            .weight = calls.total.weight,
            .other_percent = percent_of(calls.self.weight, found->figures->series().selected.weight),
            .has_cursor = all_.cursor() == 0};
        draw_function_rows(area.take_top(2), *found->figures, {"Total", "Self", "Function"}, {&itself, 1},
                           context);

        // Each list gets half of the room, and what the other leaves.
        const int gap = area.height() > 8 ? 1 : 0;
        const auto needs = [&](const std::vector<Call>& list) {
            return gap + 1 + static_cast<int>(std::min<size_t>(list.size(), area.height()));
        };
        Area upper = area.take_top(std::min(
            needs(calls.callers), std::max(area.height() / 2, area.height() - needs(calls.callees))));
        upper.take_top(gap);
        area.take_top(gap);
        draw_list(upper, "caller", calls.callers, 1, callers_, context);
        draw_list(area, "callee", calls.callees, found->first_callee(), callees_, context);
    }

    bool press(Press press, Context& context) override {
        if (!shown_) return false;
        if (press == key::kEnter) {
            if (context.pointed != kNoFunction)
                context.go_to(all_.cursor() == 0 ? Tab::source : Tab::callers, context.pointed);
        } else if (press == key::kLeft || press == key::kRight) {
            all_.jump_to(press == key::kLeft ? 1 : shown_->first_callee());
        } else {
            return all_.press(press);
        }
        return true;
    }

    void find(int step, Context& context) override {
        if (!shown_) return;
        const auto is_found = [&](size_t row) {
            return shown_->figures->matches(shown_->frame_at(row), context.search);
        };
        if (const auto row = next_found(all_.cursor(), shown_->rows(), step, context, is_found))
            all_.jump_to(*row);
    }

    const char* hints() const override { return "Enter go there  Esc back  a source"; }

private:
    void draw_list(Area area, const char* noun, const std::vector<Call>& list, size_t first_row,
                   Scroll& scroll, Context& context) const {
        const size_t cursor = all_.cursor();
        const bool has_cursor = cursor >= first_row && cursor < first_row + list.size();
        scroll.jump_to(has_cursor ? cursor - first_row : 0);
        scroll.fit(list.size(), area.height() - 1);
        std::vector<FunctionRow> rows;
        for (size_t index = scroll.top(); index < scroll.end(); ++index) {
            rows.push_back(
                {.frame = list[index].frame,
                 .weight = list[index].amount.weight,
                 .other_percent = percent_of(list[index].amount.weight, shown_->calls.total.weight),
                 .remark = list[index].is_recursive ? " (recursive)" : "",
                 .has_cursor = first_row + index == cursor});
        }
        draw_function_rows(area, *shown_->figures, {"Total", "Of it", counted(list.size(), noun)}, rows,
                           context);
    }

    Later<Neighbours> later_;
    std::shared_ptr<const Neighbours> shown_;
    Scroll all_, callers_, callees_;
};

}  // namespace

std::unique_ptr<View> callers_view() {
    return std::make_unique<CallersView>();
}

}  // namespace sepia::terminal
