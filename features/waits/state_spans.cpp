#include "features/waits/state_spans.h"

#include "common/result/waits.h"

namespace sepia::collector::waits {
namespace {

constexpr Nanoseconds kFirstWindow = 5 * kMillisecond;
constexpr uint64_t kSpansPerDoubling = 50'000;
constexpr uint64_t kMostDoublings = 20;
constexpr uint64_t kWindowsPerSpan = 100;  // What a killed collector may lose.

constexpr result::SpanKind kKinds[] = {result::SpanKind::running, result::SpanKind::runnable,
                                       result::SpanKind::blocked};

}  // namespace

Nanoseconds StateSpans::window() const {
    return kFirstWindow << std::min(written_ / kSpansPerDoubling, kMostDoublings);
}

void StateSpans::start_part(Nanoseconds time) {
    start_ = time;
    written_ = 0;
}

void StateSpans::write(result::ThreadId row, const Stretch& stretch, result::LabelId label) {
    if (timeline_.microseconds(stretch.to) == timeline_.microseconds(stretch.from)) return;
    timeline_.add_span(kKinds[static_cast<size_t>(stretch.state)], label, stretch.from, stretch.to, row);
    ++written_;
}

void StateSpans::add_exact(OfThread& thread, result::ThreadId row, const Stretch& stretch) {
    Stretch& growing = thread.growing;
    if (growing.state == stretch.state && growing.to == stretch.from) {
        growing.to = stretch.to;
    } else {
        write(row, std::exchange(growing, stretch));
    }
    if (growing.to - growing.from >= kWindowsPerSpan * window()) write(row, std::exchange(growing, {}));
}

void StateSpans::close_window(OfThread& thread, result::ThreadId row) {
    if (thread.count <= kMostExactChanges) {
        for (size_t index = 0; index < thread.count; ++index) add_exact(thread, row, thread.first[index]);
    } else {
        write(row, std::exchange(thread.growing, {}));
        const auto label =
            timeline_.label(result::waits::kWindowKey, std::to_string(thread.window / kMicrosecond));
        Nanoseconds from = thread.first.front().from;
        for (size_t state = 0; state < thread.sums.size(); from += thread.sums[state++])
            write(row, {static_cast<result::ThreadState>(state), from, from + thread.sums[state]}, label);
    }
    thread = {.growing = thread.growing};
}

void StateSpans::add(OfThread& thread, result::ThreadId row, Stretch stretch) {
    if (thread.window != 0 && stretch.from != thread.end) close_window(thread, row);
    while (stretch.from < stretch.to) {
        if (thread.window == 0) {
            thread.window = window();
            const Nanoseconds passed = (stretch.from - start_) % thread.window;
            // Whole windows in one state need no more thought.
            if (const Nanoseconds whole = (stretch.to - stretch.from) / thread.window;
                passed == 0 && whole != 0) {
                const Nanoseconds end = stretch.from + whole * std::exchange(thread.window, 0);
                add_exact(thread, row, {stretch.state, std::exchange(stretch.from, end), end});
                continue;
            }
            thread.window_end = stretch.from - passed + thread.window;
        }
        thread.end = std::min(stretch.to, thread.window_end);
        if (thread.count < kMostExactChanges)
            thread.first[thread.count] = {stretch.state, stretch.from, thread.end};
        ++thread.count;
        thread.sums[static_cast<size_t>(stretch.state)] += thread.end - stretch.from;
        stretch.from = thread.end;
        if (thread.end == thread.window_end) close_window(thread, row);
    }
}

void StateSpans::flush(OfThread& thread, result::ThreadId row) {
    close_window(thread, row);
    write(row, std::exchange(thread.growing, {}));
}

}  // namespace sepia::collector::waits
