#include "features/terminal/views/view.h"

namespace sepia::terminal {
namespace {
constexpr size_t kMostVisits = 200;
}

void Context::point_at(const Figures& figures, FrameId frame) {
    pointed = figures.profile().frames[frame].function == kNone ? kNoFunction : figures.mark(frame);
    details = figures.describe(frame);
}

Choice& Context::choose() {
    if (history_.size() == kMostVisits) history_.erase(history_.begin());
    const bool is_of_one_function = tab == Tab::callers || tab == Tab::source;
    history_.push_back({tab, is_of_one_function ? function : pointed, model.choice});
    return model.choice;
}

void Context::go_to(Tab to, FunctionMark on) {
    choose();
    tab = to;
    function = on;
    function_name.clear();
    ++arrivals;
}

bool Context::go_back() {
    if (history_.empty()) return false;
    tab = history_.back().tab;
    function = history_.back().function;
    function_name.clear();
    model.choice = std::move(history_.back().choice);
    history_.pop_back();
    ++arrivals;
    return true;
}

void draw_prose(Area area, const std::vector<std::string>& paragraphs, Look look) {
    int y = 0;
    for (const std::string& paragraph : paragraphs) {
        if (area.height() > 2) ++y;
        for (const std::string& line : wrapped(paragraph, area.width() - 2)) area.put(1, y++, line, look);
    }
}

void draw_waiting(Area area, const std::string& failure) {
    if (failure.empty()) return draw_prose(area, {"Reading the samples..."}, Look::faint);
    draw_prose(area, {failure, "Escape takes the last choice back."}, Look::warning);
}

bool draw_absence(Area area, Context& context, const Figures* figures) {
    if (figures == nullptr) {
        draw_waiting(area, context.model.failure());
    } else if (figures->series().selected.weight == 0) {
        const bool is_narrowed =
            figures->series().unfiltered.weight != 0 || !context.model.choice.query.time.is_everything();
        draw_prose(area,
                   {is_narrowed ? "Nothing is left of the samples. Escape takes the last choice back, and x "
                                  "clears them all."
                                : "There are no samples of this weight. Key w chooses another, and 7 shows "
                                  "the summary."});
    }
    return figures == nullptr || figures->series().selected.weight == 0;
}

std::optional<FrameId> subject_of(Area area, Context& context, const Figures& figures) {
    if (const auto named =
            context.function_name.empty() ? std::nullopt : figures.find(context.function_name)) {
        context.function = figures.mark(*named);
        context.function_name.clear();
    }
    if (context.function == kNoFunction && context.function_name.empty() &&
        !figures.functions(Order::self).empty())
        context.function = figures.mark(figures.functions(Order::self).front().frame);
    context.pointed = context.function;
    const std::optional<FrameId> frame = figures.find(context.function);
    if (!frame)
        draw_prose(area, {"That function is in none of the chosen samples. Key 1 lists those that are, and w "
                          "chooses another weight."});
    return frame;
}

std::optional<size_t> next_found(size_t cursor, size_t count, int step, Context& context,
                                 const std::function<bool(size_t)>& is_found) {
    for (size_t tried = 0; tried < count; ++tried) {
        const size_t distance = step < 0 ? count - 1 - tried : tried + step;
        if (const size_t row = (cursor + distance) % count; is_found(row)) return row;
    }
    if (!context.search.is_empty()) context.message = "Nothing here matches.";
    return std::nullopt;
}

}  // namespace sepia::terminal
