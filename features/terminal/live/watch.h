// What makes a browser live: it follows the parts that come, can be held still, and saves what it shows.
#pragma once

#include <mutex>

#include "features/terminal/browser.h"
#include "features/terminal/live/history.h"
#include "features/terminal/live/save.h"

namespace sepia::terminal {

class Watch {
public:
    // `output` gives the lines that a launched command has written; it is empty without one.
    Watch(Browser& browser, Nanoseconds window, Destination destination,
          std::function<std::vector<std::string>()> output);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    void add(result::Part part);
    void end(std::string how);  // No more parts will come.

    // Before each drawing.
    void update();

    // Readable when a save has ended.
    int descriptor() const { return savers_.descriptor(); }

    // Waits for those under way. Returns what became of each save.
    std::vector<std::string> finish_saving();

private:
    bool is_held() const;
    bool press(Press press);
    void change_window(int step);
    void save();

    Browser& browser_;
    Nanoseconds window_;
    Destination destination_;
    std::function<std::vector<std::string>()> output_;
    History history_;
    History shown_history_;
    std::shared_ptr<const LiveRecording> shown_;
    bool has_news_ = false;
    bool is_paused_ = false;
    std::string ending_;

    std::mutex mutex_;
    std::vector<std::string> saves_;
    Workers savers_;  // Finalizing may take seconds, in which the screen should go on.
};

}  // namespace sepia::terminal
