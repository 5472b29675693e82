// The real terminal: it shows a canvas, gives keys, and is put back as it was, however the program ends.
#pragma once

#include <csignal>
#include <memory>
#include <optional>

#include "features/terminal/screen/canvas.h"
#include "features/terminal/screen/keys.h"

namespace sepia::terminal {

// One at a time, on the main thread. Other threads must not take signals.
class Terminal {
public:
    // Writes to the standard output, and reads `keyboard`. Throws Error where that cannot be a full screen.
    explicit Terminal(int keyboard);
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    Canvas blank_canvas() const;
    void show(const Canvas& canvas);
    void repaint();  // All of it, at the next `show`.

    int keyboard() const;
    std::optional<Press> next_key();  // It does not wait.

    // Call the second when the first is readable. It deals with resizing and with Ctrl-Z, and returns a
    // signal that asks the program to end, or 0.
    int signal_descriptor() const;
    int handle_signals();

private:
    struct State;

    void follow_size();

    std::unique_ptr<State> state_;
};

}  // namespace sepia::terminal
