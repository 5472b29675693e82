#include "features/terminal/live/watch.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text/shell.h"

namespace sepia::terminal {
namespace {
constexpr Nanoseconds kWindows[] = {kSecond, 2 * kSecond, 5 * kSecond, 10 * kSecond, 30 * kSecond, kHistory};
}

Watch::Watch(Browser& browser, Nanoseconds window, Destination destination,
             std::function<std::vector<std::string>()> output)
    : browser_(browser),
      window_(window),
      destination_(std::move(destination)),
      output_(std::move(output)),
      shown_(history_.recording(window)) {
    browser.model().replace(shown_);
    browser.extension = {
        .hints = output_ ? "s save  Space pause  O output  " : "s save  Space pause  ",
        .help = {" s             Save as a result       Space             Pause, and go on",
                 output_ ? " +, -          More, fewer seconds    O                 The command's output"
                         : " +, -          More, fewer seconds",
                 ""},
        .press = [this](Press key) { return press(key); }};
}

void Watch::add(result::Part part) {
    history_.add(std::move(part));
    has_news_ = true;
}

void Watch::end(std::string how) {
    ending_ = std::move(how);
    // The last seconds of a program are seldom what it is about.
    if (!is_held()) window_ = kHistory;
    has_news_ = true;
}

// A range that is chosen, or being chosen, would otherwise slide away.
bool Watch::is_held() const {
    return is_paused_ || browser_.is_choosing_time() || !browser_.model().choice.query.time.is_everything();
}

void Watch::update() {
    // Work that takes longer than a refresh must still end, so a busy browser passes some over.
    if (has_news_ && !is_held() && !browser_.model().workers().is_busy()) {
        has_news_ = false;
        shown_history_ = history_;
        browser_.model().replace(shown_ = history_.recording(window_));
    }
    browser_.extension.status = !ending_.empty() ? ending_
                                : is_held()      ? "paused"
                                                 : fmt::format("live, last {} s", window_ / kSecond);
    if (!savers_.take_news()) return;
    const std::lock_guard lock(mutex_);
    browser_.say(saves_.back());
}

bool Watch::press(Press press) {
    if (press == ' ' || press == 'p') {
        is_paused_ = !is_held();
        if (!is_paused_) browser_.model().choice.query.time = {};
    } else if (press == '+' || press == '=' || press == '-') {
        change_window(press == '-' ? -1 : 1);
    } else if (press == 's') {
        save();
    } else if (press == 'O' && output_) {
        browser_.open(page("What the command wrote", output_, PageStart::end));
    } else {
        return false;
    }
    return true;
}

void Watch::change_window(int step) {
    const Nanoseconds* next =
        step > 0 ? std::ranges::upper_bound(kWindows, window_) : std::ranges::lower_bound(kWindows, window_);
    if (next == (step > 0 ? std::end(kWindows) : std::begin(kWindows))) return;
    window_ = step > 0 ? *next : *std::prev(next);
    browser_.model().replace(shown_ = shown_history_.recording(window_));
}

void Watch::save() {
    browser_.say("Saving...");
    savers_.add(Lane::reading, [this, recording = shown_, time = browser_.model().choice.query.time,
                                directories = browser_.model().sources().search.directories] {
        std::string outcome;
        try {
            const std::string name = save_result(recording->cut(time), destination_, directories);
            outcome = fmt::format("Saved as {0}. To read it: sepia view -r {0}", text::shell_word(name));
        } catch (const std::exception& error) {
            outcome = std::string("Not saved: ") + error.what();
        }
        const std::lock_guard lock(mutex_);
        saves_.push_back(outcome);
    });
}

std::vector<std::string> Watch::finish_saving() {
    while (!savers_.wait_until_idle(kSecond)) {
    }
    return saves_;
}

}  // namespace sepia::terminal
