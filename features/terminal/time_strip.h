// The strip of time: how the chosen weight is spread over the run, and a cursor with which to choose a range
// of it.
#pragma once

#include <optional>

#include "features/terminal/views/view.h"

namespace sepia::terminal {

class TimeStrip {
public:
    // One row, and one more for each counter, such as the heap's size, that fits in `most_rows`.
    int rows(Model& model, int most_rows) const;
    void draw(Area area, Context& context);

    // While it is active, it has the keys.
    bool is_active() const { return is_active_; }
    void activate();
    void press(Press press, Context& context);

    // Moves the chosen range by its own length.
    void shift(int step, Context& context);

    static const char* hints() {
        return "Space other end  Enter choose  z zoom in/out  a all  : type  Esc leave";
    }

private:
    TimeRange time_of(int first_step, int last_step) const;
    TimeRange marked() const;
    void draw_counter(const Area& area, int y, const CounterTrack& track) const;

    TimeRange zoom_;  // Everything for the whole run.
    std::shared_ptr<const Activity> activity_;
    TimeRange extent_{0, 0};
    int steps_ = 1;
    bool is_active_ = false;
    int cursor_ = 0;
    std::optional<int> anchor_;
};

// "0.5 to 2 s", with as many digits as its length needs.
std::string range_text(TimeRange range);

}  // namespace sepia::terminal
