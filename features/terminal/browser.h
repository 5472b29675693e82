// The whole screen and its keys, apart from any terminal.
#pragma once

#include <array>
#include <memory>

#include "features/terminal/dialogs/dialog.h"
#include "features/terminal/time_strip.h"
#include "features/terminal/views/view.h"

namespace sepia::terminal {

class Browser {
public:
    Browser(std::string name, Sources sources, Choice first, Order order = Order::self);

    // Draws what is known, and asks the workers for the rest.
    void draw(Canvas& canvas);

    // It must have been drawn since the last key.
    void press(Press press);
    bool is_over() const { return is_over_; }

    Model& model() { return model_; }

    // What `sepia top` adds.
    struct Extension {
        std::string status;
        std::string hints;
        std::vector<std::string> help;
        std::function<bool(Press)> press;  // False for a key that is not its own.
    };
    Extension extension;

    void open(std::unique_ptr<Dialog> dialog) { dialog_ = std::move(dialog); }
    void say(std::string message) { context_.message = std::move(message); }
    bool is_choosing_time() const { return strip_.is_active(); }

private:
    View& view() { return *views_[static_cast<size_t>(context_.tab)]; }
    void draw_title(Area area);
    void draw_choice(const Area& area);
    void draw_tabs(const Area& area) const;
    void draw_warnings(const Area& area, const Notes& notes) const;
    void draw_details(const Area& area) const;
    void draw_hints(Area area);
    bool navigates(Press press);
    bool chooses(Press press);
    bool informs(Press press);

    std::string name_;
    Model model_;
    Context context_{model_};
    std::array<std::unique_ptr<View>, static_cast<size_t>(Tab::reports) + 1> views_;
    uint64_t arrivals_ = 0;
    TimeStrip strip_;
    std::unique_ptr<Dialog> dialog_;
    bool is_over_ = false;
};

}  // namespace sepia::terminal
