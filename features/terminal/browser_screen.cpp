// How the browser lays its screen out around the view.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "common/text/split.h"
#include "features/terminal/browser.h"
#include "features/terminal/views/function_rows.h"

namespace sepia::terminal {
namespace {

constexpr const char* kTabNames[] = {"Functions", "Callers", "Top-down", "Bottom-up",
                                     "Flame",     "Source",  "Reports"};
constexpr int kRoomForAllTabs = 78;
constexpr size_t kDetailsInLine = 3;
constexpr int kRoomForAPlace = 16;

std::string amount_text(const Series& series) {
    const std::string samples = counted(series.selected.samples, "sample");
    if (series.unit == Unit::samples) return samples + " of " + series.label;
    return fmt::format("{}{}{} in {}", format_weight(series.selected.weight, series.unit),
                       series.unit == Unit::events ? " " : " of ", weight_noun(series), samples);
}

}  // namespace

void Browser::draw(Canvas& canvas) {
    // The workers take these in order, so the first screen's come first.
    const bool has_figures = model_.functions() != nullptr;
    Area body(canvas);
    // A low screen gives up one line after another.
    const auto from_height = [height = body.height()](int least) { return height >= least ? 1 : 0; };
    const bool is_typing = dialog_ && dialog_->is_typed_in();
    const Area last_line = body.take_bottom(from_height(is_typing || !context_.message.empty() ? 1 : 5));
    const Area details = body.take_bottom(from_height(strip_.is_active() ? 3 : 11));
    draw_title(body.take_top(from_height(13)));
    draw_choice(body.take_top(from_height(7)));
    const Area strip = body.take_top(
        strip_.rows(model_, from_height(strip_.is_active() ? 1 : 9) + from_height(20) + from_height(32)));
    draw_tabs(body.take_top(from_height(6)));

    const bool is_covered = dialog_ && !is_typing;
    if (!is_covered) {
        const Notes notes = model_.notes_so_far();
        const bool warns = !notes.empty() && notes.front().is_warning();
        draw_warnings(body.take_bottom(warns ? from_height(10) : 0), notes);
        if (std::exchange(arrivals_, context_.arrivals) != context_.arrivals) view().arrive(context_);
        context_.pointed = kNoFunction;
        context_.details.clear();
        view().draw(body, context_);
    }
    strip_.draw(strip, context_);
    if (has_figures) model_.read_ahead();

    if (!is_covered) draw_details(details);
    if (dialog_) {
        dialog_->draw(body, last_line);
    } else {
        draw_hints(last_line);
    }
}

void Browser::draw_title(Area area) {
    const auto offers = model_.offers();
    if (!extension.status.empty())
        area.take_right(columns_of(extension.status) + 2).put(2, 0, extension.status, Look::strong);
    const int end = area.put(0, 0, name_, Look::strong);
    if (offers) area.put_clipped(end + 2, 0, offers->command);
}

void Browser::draw_choice(const Area& area) {
    const SharedFigures figures = model_.functions();
    std::vector<std::string> terms = terms_of(model_.choice);
    const TimeRange time = figures ? figures->time() : model_.choice.query.time;
    if (!time.is_everything()) terms.insert(terms.begin(), range_text(time));
    std::string amount = figures ? amount_text(figures->series()) : "";
    const std::string chosen = text::join(terms, ", ");
    // What was chosen matters more than the count of samples.
    if (columns_of(amount + chosen) + 2 > area.width())
        amount.resize(std::min(amount.size(), amount.rfind(" in ")));
    area.put_clipped(area.put(0, 0, amount) + (amount.empty() ? 0 : 2), 0, chosen, Look::linked);
}

void Browser::draw_tabs(const Area& area) const {
    int x = 0;
    for (size_t index = 0; index < std::size(kTabNames); ++index) {
        const std::string label = fmt::format("{} {}", index + 1, kTabNames[index]);
        if (index == static_cast<size_t>(context_.tab)) {
            x = area.put(x, 0, "[" + label + "]", Look::cursor);
        } else {
            x = area.put(x, 0, " " + (area.width() < kRoomForAllTabs ? label.substr(0, 1) : label) + " ");
        }
    }
}

void Browser::draw_warnings(const Area& area, const Notes& notes) const {
    const auto count = std::ranges::count_if(notes, &Note::is_warning);
    if (count == 0) return;
    const std::string label = count == 1 ? "Warning (!): " : fmt::format("{} warnings (!): ", count);
    area.put_clipped(0, 0, label + notes.front().text, Look::warning);
}

void Browser::draw_details(const Area& area) const {
    std::vector<std::string> details = context_.details;
    details.resize(std::min(details.size(), kDetailsInLine));
    // The start of a long C++ name says little.
    const bool is_name = context_.pointed != kNoFunction && context_.tab < Tab::source && !details.empty();
    if (is_name) details.front() = fitted_name(details.front(), area.width());
    if (is_name && columns_of(details.front()) + kRoomForAPlace > area.width()) details.resize(1);
    area.put_clipped(0, 0, text::join(details, "   "));
}

void Browser::draw_hints(Area area) {
    if (!context_.message.empty()) return area.put_clipped(0, 0, context_.message, Look::strong);
    if (strip_.is_active()) {
        area.put(0, 0, TimeStrip::hints(), Look::faint);
        return;
    }
    constexpr std::string_view kAlways = "? help  q quit";
    area.take_right(kAlways.size() + 2).put(2, 0, kAlways, Look::faint);
    const std::string searched =
        context_.search.is_empty() ? "" : "/" + context_.search.typed() + "  n next  Esc all  ";
    std::string hints =
        searched + extension.hints + view().hints() + "  / search  t time  T thread  w weight  f filter";
    while (columns_of(hints) > area.width() && hints.rfind("  ") != std::string::npos)
        hints.resize(hints.rfind("  "));
    area.put(0, 0, hints, Look::faint);
}

}  // namespace sepia::terminal
