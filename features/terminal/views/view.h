// One way of showing the chosen samples, and what all of them share.
#pragma once

#include <string>
#include <vector>

#include "features/terminal/model/model.h"
#include "features/terminal/screen/canvas.h"
#include "features/terminal/screen/keys.h"

namespace sepia::terminal {

// In the order of their keys, from 1.
enum class Tab : uint8_t { functions, callers, top_down, bottom_up, flame, source, reports };

struct Context {
    explicit Context(Model& shown) : model(shown) {}

    Model& model;
    Tab tab = Tab::functions;
    FunctionMark function = kNoFunction;  // The one that the view was opened on.
    std::string function_name;            // In its place, until there are figures to look it up in.
    uint64_t arrivals = 0;                // It grows whenever a view is opened.
    Search search;
    std::string message;  // Shown until the next key.

    // The view sets these as it draws: what is under its cursor, and all that there is to say of it.
    FunctionMark pointed = kNoFunction;
    std::vector<std::string> details;

    void point_at(const Figures& figures, FrameId frame);

    // `go_back` undoes these two.
    void go_to(Tab to, FunctionMark on);
    Choice& choose();
    bool go_back();

private:
    struct Visit {
        Tab tab;
        FunctionMark function;
        Choice choice;
    };

    std::vector<Visit> history_;
};

class View {
public:
    virtual ~View() = default;

    // Before it is drawn, each time that it is opened.
    virtual void arrive(Context& context) = 0;
    virtual void draw(Area area, Context& context) = 0;

    // False for a key that is not its own. It has been drawn since the last one.
    virtual bool press(Press press, Context& context) = 0;

    // Moves by 1 or -1 among what the search finds; with 0, to the first for a new search.
    virtual void find(int step, Context& context) = 0;

    virtual const char* hints() const = 0;
};

// Says why there is nothing to draw: the figures are not there yet, failed, or are empty. False where there
// is.
bool draw_absence(Area area, Context& context, const Figures* figures);

// The same for another answer, which is not there.
void draw_waiting(Area area, const std::string& failure);

void draw_prose(Area area, const std::vector<std::string>& paragraphs, Look look = Look::plain);

// The function that a view of one function is about: the hottest, unless another was chosen. Where the choice
// has no sample of it, it says so.
std::optional<FrameId> subject_of(Area area, Context& context, const Figures& figures);

// Goes round from `cursor` to the next of `count` rows that `is_found`. Where there is none, it says so.
std::optional<size_t> next_found(size_t cursor, size_t count, int step, Context& context,
                                 const std::function<bool(size_t)>& is_found);

}  // namespace sepia::terminal
