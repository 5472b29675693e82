// Runs a browser on the real terminal.
#pragma once

#include <functional>
#include <string>

#include "features/terminal/browser.h"
#include "features/terminal/curses/terminal.h"

namespace sepia::terminal {

// What else the loop waits for.
struct Feed {
    std::function<std::vector<int>()> descriptors;
    std::function<void()> update;  // Before each drawing. It must read them dry.
};

// Returns the signal that ended it, or 0 for the user's `q`. Throws Error where the first choice cannot be
// shown.
int run_screen(Terminal& terminal, Browser& browser, const Feed& feed = {});

// After the terminal is restored. Ends the program by that signal, if there is one, and does not wait for
// work that nobody wants any more. Otherwise it returns `status`.
int leave(Browser& browser, int signal, int status);

// `sepia view`. Returns the exit status.
int view(std::string name, Sources sources, Choice first, Order order);

}  // namespace sepia::terminal
