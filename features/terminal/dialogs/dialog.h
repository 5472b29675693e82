// What takes the keys for a moment: a menu, a page of text, or a line to type.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "features/terminal/screen/canvas.h"
#include "features/terminal/screen/keys.h"

namespace sepia::terminal {

class Dialog {
public:
    virtual ~Dialog() = default;

    // If it does, the letters are text; if not, it covers the view.
    virtual bool is_typed_in() const = 0;
    virtual void draw(Area body, Area last_line) = 0;

    // False once it is over.
    virtual bool press(Press press) = 0;
};

struct MenuItem {
    std::string label;
    bool is_present = false;  // It is what is chosen now.
    std::function<void()> choose;
};

// `items` is asked again at each drawing, until it has any.
std::unique_ptr<Dialog> menu(std::string title, std::function<std::vector<MenuItem>()> items);

// `paragraphs` is asked at each drawing. One that starts with a space is not wrapped.
enum class PageStart : uint8_t { top, end };
std::unique_ptr<Dialog> page(std::string title, std::function<std::vector<std::string>()> paragraphs,
                             PageStart start = PageStart::top);

struct Prompt {
    std::string label;
    std::string example;  // Shown while nothing is typed.
    std::function<void(const std::string&)>
        on_enter;  // Where it throws Error, that is shown and the prompt stays.
    std::function<void(const std::string&)> on_change;  // Escape changes the text to nothing.
};

std::unique_ptr<Dialog> prompt(Prompt asked);

}  // namespace sepia::terminal
