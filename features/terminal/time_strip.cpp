#include "features/terminal/time_strip.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/numbers.h"

namespace sepia::terminal {
namespace {

constexpr int kLabelWidth = 10;
constexpr int kRoomForLabels = 40;
constexpr int kLongMove = 10;

std::string seconds_text(uint64_t microseconds, uint64_t length) {
    const int digits = std::clamp(8 - static_cast<int>(std::log10(std::max<uint64_t>(length, 1))), 0, 6);
    return fmt::format("{:.{}f}", to_seconds(microseconds * kMicrosecond), digits);
}

// Anything above nothing shows.
const char* bar_for(double value, double most, bool is_utf8) {
    constexpr const char* kBlocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    constexpr const char* kLetters[] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"};
    const long level = value > 0 ? std::clamp(std::lround(8 * value / most), 1L, 8L) : 0;
    return (is_utf8 ? kBlocks : kLetters)[level];
}

// The bars, with a column to spare on each side for the brackets of a range.
Area bars_of(Area area) {
    const int label = area.width() < kRoomForLabels ? 0 : kLabelWidth;
    area.take_left(label);
    area.take_right(label);
    return area;
}

std::string counter_text(double value, CounterUnit unit) {
    if (unit == CounterUnit::watts) return fmt::format("{:.1f} W", value);
    return format_value(value, unit == CounterUnit::bytes ? Style::bytes : Style::count);
}

}  // namespace

std::string range_text(TimeRange range) {
    if (range.to == UINT64_MAX) return fmt::format("from {:g} s", to_seconds(range.from * kMicrosecond));
    const uint64_t length = range.to - range.from;
    return fmt::format("{} to {} s", seconds_text(range.from, length), seconds_text(range.to, length));
}

int TimeStrip::rows(Model& model, int most_rows) const {
    const auto counters = most_rows > 1 && activity_ ? model.counters() : nullptr;
    return std::min(most_rows, 1 + (counters ? static_cast<int>(counters->size()) : 0));
}

TimeRange TimeStrip::time_of(int first_step, int last_step) const {
    const TimeRange axis = activity_->axis;
    const auto edge = [&](int step) {
        return axis.from + static_cast<uint64_t>(static_cast<double>(axis.to - axis.from) * step / steps_);
    };
    return {edge(first_step), std::max(edge(last_step + 1), edge(first_step) + 1)};
}

TimeRange TimeStrip::marked() const {
    const int other = anchor_.value_or(cursor_);
    return time_of(std::min(other, cursor_), std::max(other, cursor_));
}

void TimeStrip::draw(Area area, Context& context) {
    const Area bars = bars_of(area);
    steps_ = std::max(bars.width() - 2, 1);
    const TimeRange chosen = context.model.choice.query.time;
    if (!is_active_ && (chosen.is_everything() || chosen.from >= zoom_.to || chosen.to <= zoom_.from))
        zoom_ = {};
    activity_ = context.model.activity(zoom_, steps_);
    if (!activity_) return;
    const auto& [axis, steps] = *activity_;
    if (zoom_.is_everything()) extent_ = axis;
    const SharedFigures figures = context.model.functions();

    TimeRange range = chosen.is_everything() && figures ? figures->time() : chosen;
    const auto step_at = [&, &axis = axis](uint64_t time) {
        const auto since = static_cast<double>(std::clamp(time, axis.from, axis.to) - axis.from);
        return std::min(static_cast<int>(since * steps_ / static_cast<double>(axis.to - axis.from)),
                        steps_ - 1);
    };
    // From the middle of the step, as its edges are rounded.
    const uint64_t margin = std::min(axis.to - axis.from, (range.to - range.from) * steps_) / steps_ / 2;
    if (cursor_ < 0) cursor_ = range.is_everything() ? 0 : step_at(range.from + margin);
    cursor_ = std::min(cursor_, steps_ - 1);
    if (anchor_) anchor_ = std::min(*anchor_, steps_ - 1);
    int first = step_at(range.from + margin);
    int last = range.to == UINT64_MAX ? steps_ - 1 : step_at(range.to - margin);
    if (is_active_) {
        first = std::min(cursor_, anchor_.value_or(cursor_));
        last = std::max(cursor_, anchor_.value_or(cursor_));
        range = marked();
        context.details = {(anchor_ ? "The range is " : "The cursor is at ") + range_text(range)};
    }
    const bool has_range = !range.is_everything() && range.from < axis.to && range.to > axis.from;

    const uint64_t length = axis.to - axis.from;
    if (bars.width() < area.width()) {
        area.put_before(kLabelWidth, 0, seconds_text(axis.from, length) + " s", Look::faint);
        area.put(area.width() - kLabelWidth, 0, seconds_text(axis.to, length) + " s", Look::faint);
    }
    const double most = std::ranges::max(steps);
    for (int step = 0; step < steps_; ++step) {
        const bool is_inside = range.is_everything() || (has_range && step >= first && step <= last);
        bars.put(step + 1, 0, bar_for(steps[step * steps.size() / steps_], most, area.is_utf8()),
                 is_active_ && step == cursor_ ? Look::cursor
                 : is_inside                   ? Look::bar
                                               : Look::faint);
    }
    if (has_range) {
        bars.put(first, 0, "[", Look::strong);
        bars.put(last + 2, 0, "]", Look::strong);
    }
    const auto counters = area.height() > 1 ? context.model.counters() : nullptr;
    for (int y = 1; counters && y < area.height(); ++y) draw_counter(area, y, counters->at(y - 1));
}

void TimeStrip::draw_counter(const Area& area, int y, const CounterTrack& track) const {
    std::vector<double> peaks(steps_);
    const auto after = [&track](uint64_t time) {
        return std::ranges::upper_bound(track.points, time, {}, &CounterPoint::microseconds);
    };
    for (int step = 0; step < steps_; ++step) {
        const TimeRange time = time_of(step, step);
        const auto first = after(time.from);
        for (const CounterPoint& point :
             std::span(first - (first != track.points.begin()), after(time.to - 1)))
            peaks[step] = std::max(peaks[step], point.value.value_or(0));
    }
    const double most = std::ranges::max(peaks);
    const Area bars = bars_of(area);
    for (int step = 0; step < steps_; ++step)
        bars.put(step + 1, y, bar_for(peaks[step], most, area.is_utf8()), Look::linked);
    if (bars.width() == area.width()) return;
    Area(area).take_left(kLabelWidth).put(1, y, track.name, Look::faint);
    area.put(area.width() - kLabelWidth, y, counter_text(most, track.unit), Look::faint);
}

void TimeStrip::activate() {
    is_active_ = true;
    cursor_ = -1;  // The next drawing puts it on the chosen range.
    anchor_.reset();
}

void TimeStrip::press(Press press, Context& context) {
    if (press == key::kEscape || press == 't' || press == 'a') is_active_ = false;
    if (press == 'a') context.choose().query.time = {};
    if (!activity_) return;
    const int move = press == key::kLeft       ? -1
                     : press == key::kRight    ? 1
                     : press == key::kPageUp   ? -kLongMove
                     : press == key::kPageDown ? kLongMove
                     : press == key::kHome     ? -steps_
                     : press == key::kEnd      ? steps_
                                               : 0;
    cursor_ = std::clamp(cursor_ + move, 0, steps_ - 1);
    if (press == ' ') anchor_ = anchor_ ? std::nullopt : std::optional(cursor_);
    if (press == key::kEnter) {
        context.choose().query.time = marked();
        is_active_ = false;
    }
    if (press == 'z') {
        zoom_ = anchor_ || zoom_.is_everything() ? marked() : TimeRange();
        activate();
    }
}

void TimeStrip::shift(int step, Context& context) {
    const SharedFigures figures = context.model.functions();
    TimeRange range = context.model.choice.query.time;
    if (range.is_everything() && figures) range = figures->time();
    if (range.is_everything()) {
        context.message = "All of the time is chosen. Key t chooses a range.";
        return;
    }
    range.to = std::min(range.to, extent_.to);
    if (range.from >= range.to) return;
    const uint64_t length = range.to - range.from;
    const uint64_t from =
        step > 0 ? std::min(range.to, extent_.to - length)
                 : range.from - std::min(length, range.from - std::min(range.from, extent_.from));
    context.choose().query.time = {from, from + length};
}

}  // namespace sepia::terminal
