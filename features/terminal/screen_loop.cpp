#include "features/terminal/screen_loop.h"

#include <poll.h>

#include <cstdlib>

#include "collector/launch/signals.h"
#include "common/os/error.h"

namespace sepia::terminal {
namespace {

// Most answers come within this time, and are then shown with no screen of waiting before them.
constexpr Nanoseconds kPatience = 20 * kMillisecond;
// A key that was typed ahead means the screen that the one before it leads to.
constexpr Nanoseconds kPatienceBetweenKeys = 40 * kMillisecond;

Canvas drawn(const Terminal& terminal, Browser& browser, const Feed& feed, Nanoseconds patience) {
    Workers& workers = browser.model().workers();
    // Nothing that this drawing asks for would end in time behind work that is under way.
    const Nanoseconds deadline = os::now() + (workers.is_busy() ? patience / 4 : patience);
    while (true) {
        workers.take_news();
        if (feed.update) feed.update();
        Canvas canvas = terminal.blank_canvas();
        browser.draw(canvas);
        const Nanoseconds now = os::now();
        if (now >= deadline) return canvas;
        workers.wait_until_idle(deadline - now);
        if (!workers.take_news()) return canvas;
    }
}

}  // namespace

int run_screen(Terminal& terminal, Browser& browser, const Feed& feed) {
    Model& model = browser.model();
    bool has_begun = static_cast<bool>(feed.update);  // What is live may yet get what a filter names.
    while (true) {
        const Canvas canvas = drawn(terminal, browser, feed, kPatience);
        if (!has_begun && !model.failure().empty()) throw Error(model.failure());
        terminal.show(canvas);

        std::vector<pollfd> watched{{terminal.keyboard(), POLLIN, 0},
                                    {terminal.signal_descriptor(), POLLIN, 0},
                                    {model.workers().descriptor(), POLLIN, 0}};
        for (const int descriptor : feed.descriptors ? feed.descriptors() : std::vector<int>())
            watched.push_back({descriptor, POLLIN, 0});
        ::poll(watched.data(), watched.size(), -1);
        if (const int signal = terminal.handle_signals()) return signal;
        if ((watched[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return SIGHUP;
        for (auto press = terminal.next_key(); press;) {
            has_begun = true;
            if (*press == key::control('L')) terminal.repaint();
            browser.press(*press);
            if (browser.is_over()) return 0;
            if ((press = terminal.next_key())) drawn(terminal, browser, feed, kPatienceBetweenKeys);
        }
    }
}

int leave(Browser& browser, int signal, int status) {
    if (signal != 0) collector::take_default_action(signal);
    if (browser.model().workers().is_busy()) std::_Exit(status);
    return status;
}

int view(std::string name, Sources sources, Choice first, Order order) {
    Browser browser(std::move(name), std::move(sources), std::move(first), order);
    int signal = 0;
    {
        Terminal terminal(STDIN_FILENO);
        signal = run_screen(terminal, browser);
    }
    return leave(browser, signal, 0);
}

}  // namespace sepia::terminal
