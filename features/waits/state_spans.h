// Turns what a thread did, moment by moment, into a bounded number of spans.
#pragma once

#include <array>

#include "collector/tables/timeline.h"

namespace sepia::collector::waits {

// Time is cut into windows. One with few changes keeps them all; any other gets a span for the sum of each
// state. So a thread's spans add up to its totals. Windows double in length as spans pile up.
class StateSpans {
public:
    struct Stretch {
        result::ThreadState state = result::ThreadState::running;
        Nanoseconds from = 0;
        Nanoseconds to = 0;
    };

    static constexpr size_t kMostExactChanges = 4;

    struct OfThread {
        Nanoseconds window = 0;  // Its length; 0 where none is open.
        Nanoseconds window_end = 0;
        Nanoseconds end = 0;
        size_t count = 0;
        std::array<Stretch, kMostExactChanges> first{};
        std::array<Nanoseconds, 3> sums{};
        Stretch growing;  // Not yet written, as the next may lengthen it.
    };

    explicit StateSpans(Timeline& timeline) : timeline_(timeline) {}

    // A thread's stretches come in order of time.
    void add(OfThread& thread, result::ThreadId row, Stretch stretch);

    // Writes all that is held back.
    void flush(OfThread& thread, result::ThreadId row);

    void start_part(Nanoseconds time);

private:
    Nanoseconds window() const;
    void close_window(OfThread& thread, result::ThreadId row);
    void add_exact(OfThread& thread, result::ThreadId row, const Stretch& stretch);
    void write(result::ThreadId row, const Stretch& stretch, result::LabelId label = result::kNoLabel);

    Timeline& timeline_;
    Nanoseconds start_ = 0;
    uint64_t written_ = 0;
};

}  // namespace sepia::collector::waits
