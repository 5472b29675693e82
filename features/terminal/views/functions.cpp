// The hot functions, as `report hotspots` has them. A search narrows the list.
#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "features/terminal/screen/scroll.h"
#include "features/terminal/views/function_rows.h"
#include "features/terminal/views/views.h"

namespace sepia::terminal {
namespace {

class FunctionsView final : public View {
public:
    explicit FunctionsView(Order order) : order_(order) {}

    void arrive(Context& context) override {
        if (context.function == kNoFunction) return;
        followed_ = context.function;
        listed_.reset();
    }

    void draw(Area area, Context& context) override {
        const SharedFigures figures = context.model.functions();
        if (draw_absence(area, context, figures.get())) return;
        if (figures != listed_.lock() || searched_ != context.search.typed()) list(figures, context.search);
        scroll_.fit(rows_.size(), area.height() - 1);

        const uint64_t all = figures->series().selected.weight;
        const bool by_self = order_ == Order::self;
        std::vector<FunctionRow> shown;
        for (size_t index = scroll_.top(); index < scroll_.end(); ++index) {
            const auto& [group, frame, self, total] = rows_[index];
            shown.push_back({.frame = frame,
                             .weight = (by_self ? self : total).weight,
                             .other_percent = percent_of((by_self ? total : self).weight, all),
                             .has_cursor = index == scroll_.cursor()});
        }
        std::string title =
            fmt::format("Function ({} of {})", format_count(scroll_.cursor() + !rows_.empty()),
                        format_count(rows_.size()));
        if (!context.search.is_empty())
            title = fmt::format("{} found, with {} self", format_count(rows_.size()),
                                format_percent(percent_of(found_weight_, all)));
        draw_function_rows(area, *figures, {by_self ? "Self" : "Total", by_self ? "Total" : "Self", title},
                           shown, context);
    }

    bool press(Press press, Context& context) override {
        if (press == key::kEnter || press == key::kRight) {
            context.go_to(Tab::callers, context.pointed);
        } else if (press == 'S') {
            order_ = order_ == Order::self ? Order::total : Order::self;
            listed_.reset();
        } else if (scroll_.press(press)) {
            follow_cursor();
        } else {
            return false;
        }
        return true;
    }

    void find(int step, Context& /*context*/) override {
        scroll_.press(step == 0 ? key::kHome : step > 0 ? key::kDown : key::kUp);
        follow_cursor();
    }

    const char* hints() const override { return "Enter callers  a source  S sort"; }

private:
    // On the first row the cursor stays where it is, so that a live list always starts with the hottest.
    void follow_cursor() {
        const SharedFigures figures = listed_.lock();
        const size_t row = scroll_.cursor();
        followed_ = figures && row != 0 && row < rows_.size() ? figures->mark(rows_[row].frame) : kNoFunction;
    }

    void list(const SharedFigures& figures, const Search& search) {
        listed_ = figures;
        searched_ = search.typed();
        rows_.clear();
        found_weight_ = 0;
        size_t cursor = 0;
        for (const FrameTotal& row : figures->functions(order_)) {
            if (!search.is_empty() && !figures->matches(row.frame, search)) continue;
            if (figures->mark(row.frame) == followed_) cursor = rows_.size();
            rows_.push_back(row);
            found_weight_ += row.self.weight;
        }
        scroll_.jump_to(cursor);
        if (cursor == 0)
            followed_ = search.is_empty() || rows_.empty() ? kNoFunction : figures->mark(rows_[0].frame);
    }

    Order order_;
    std::weak_ptr<const Figures> listed_;
    std::string searched_;
    std::vector<FrameTotal> rows_;
    uint64_t found_weight_ = 0;
    FunctionMark followed_ = kNoFunction;
    Scroll scroll_;
};

}  // namespace

std::unique_ptr<View> functions_view(Order order) {
    return std::make_unique<FunctionsView>(order);
}

}  // namespace sepia::terminal
