// What the browser does with a key that is no view's own, and the help that lists them all.
#include <algorithm>

#include "features/terminal/browser.h"
#include "features/terminal/dialogs/choices.h"
#include "features/terminal/views/views.h"

namespace sepia::terminal {
namespace {

constexpr const char* kHelp[] = {
    " 1 to 7, Tab   Go to a view           Arrows, h j k l   Move",
    " c, a          Callers, or source     PgUp, PgDn, g, G  Move far",
    " Esc           Back; undoes a choice  /, n, N           Search, next, previous",
    " i             All about this row     !                 Warnings and notes",
    " q             Quit                   Ctrl-L            Draw the screen again",
    "",
    " t             Choose a time range    T                 Thread, process or rank",
    " <, >          Earlier, later range   w, e              Weight and event",
    " f             Add a filter           F                 Just its stacks",
    " x             Clear all of these     o                 System code, scripts",
    "",
    " Functions     Enter shows callers. S sorts by self or by total.",
    " Callers       Enter goes to that function. Left and Right pick a list.",
    " Trees         Right opens and Left closes. * opens the heavy paths.",
    " Flame         Enter zooms in, and out. Dots are boxes too narrow to see.",
    " Source        Left and Right pick a pane, and v widens it. Key . goes to the",
    "               next hottest row, and , back. Enter follows a jump or a call.",
    " Reports       Left and Right pick a report, and m shows more rows. Enter goes",
    "               to the row's time, thread or function.",
    "",
    " Self          The share of the chosen samples in a function's own code",
    " Total         The same with all that it called",
    " Of it         A share of the function that the row belongs to",
};

Press without_aliases(Press press) {
    constexpr std::pair<Press, Press> kAliases[] = {{'h', key::kLeft},
                                                    {'j', key::kDown},
                                                    {'k', key::kUp},
                                                    {'l', key::kRight},
                                                    {'g', key::kHome},
                                                    {'G', key::kEnd},
                                                    {key::control('B'), key::kPageUp},
                                                    {key::control('F'), key::kPageDown},
                                                    {key::kBackspace, key::kEscape}};
    const auto* alias = std::ranges::find(kAliases, press, &std::pair<Press, Press>::first);
    return alias == std::end(kAliases) ? press : alias->second;
}

}  // namespace

Browser::Browser(std::string name, Sources sources, Choice first, Order order)
    : name_(std::move(name)),
      model_(std::move(sources), std::move(first)),
      views_{functions_view(order),
             callers_view(),
             tree_view(Direction::top_down),
             tree_view(Direction::bottom_up),
             flame_view(),
             source_view(),
             reports_view()} {}

void Browser::press(Press press) {
    context_.message.clear();
    const bool is_typing = dialog_ && dialog_->is_typed_in();
    if (!is_typing) press = without_aliases(press);
    if (press == 'q' && !is_typing) {
        is_over_ = true;
    } else if (dialog_) {
        if (!dialog_->press(press)) dialog_.reset();
    } else if (strip_.is_active() && press == ':') {
        strip_.press(key::kEscape, context_);
        open(time_prompt(context_));
    } else if (strip_.is_active() && press != '?') {
        strip_.press(press, context_);
    } else if (!(extension.press && extension.press(press)) && !view().press(press, context_) &&
               !navigates(press) && !chooses(press) && !informs(press) && press > ' ' && press <= '~') {
        say("That key does nothing here. Key ? lists them all.");
    }
}

bool Browser::navigates(Press press) {
    const int tabs = static_cast<int>(views_.size());
    const int present = static_cast<int>(context_.tab);
    const FunctionMark function = context_.pointed != kNoFunction ? context_.pointed : context_.function;
    if (press >= '1' && press < '1' + tabs) {
        context_.go_to(static_cast<Tab>(press - '1'), function);
    } else if (press == key::kTab || press == key::kBackTab) {
        context_.go_to(static_cast<Tab>((present + (press == key::kTab ? 1 : tabs - 1)) % tabs), function);
    } else if (press == 'c' || press == 'a') {
        context_.go_to(press == 'c' ? Tab::callers : Tab::source, function);
    } else if (press == key::kEscape && !context_.search.is_empty()) {
        context_.search = Search();
    } else if (press == key::kEscape) {
        context_.go_back();
    } else if (press == '/') {
        open(prompt(
            {.label = "/", .example = "a part of a name", .on_change = [this](const std::string& typed) {
                 context_.search = Search(typed);
                 if (!context_.search.is_empty()) view().find(0, context_);
             }}));
    } else if ((press == 'n' || press == 'N') && !context_.search.is_empty()) {
        view().find(press == 'n' ? 1 : -1, context_);
    } else {
        return false;
    }
    return true;
}

bool Browser::chooses(Press press) {
    switch (press) {
        case 't':
            strip_.activate();
            return true;
        case '<':
        case '>':
            strip_.shift(press == '<' ? -1 : 1, context_);
            return true;
        case 'T':
            open(runner_menu(context_));
            return true;
        case 'w':
        case 'e':
            open(weight_menu(context_));
            return true;
        case 'o':
            open(frames_menu(context_));
            return true;
        case 'f':
            open(filter_prompt(context_));
            return true;
        case 'F':
            narrow_to_pointed(context_);
            return true;
        case 'x': {
            Choice& choice = context_.choose();
            choice.runner = {};
            choice.query.filters.clear();
            choice.query.time = {};

            return true;
        }
        default:
            return false;
    }
}

bool Browser::informs(Press press) {
    if (press == '?') {
        std::vector<std::string> help = extension.help;
        help.insert(help.end(), std::begin(kHelp), std::end(kHelp));
        open(page("Keys", [help] { return help; }));
    } else if (press == 'i') {
        open(page("All about this row", [details = context_.details] { return details; }));
    } else if (press == '!') {
        open(page("Warnings and notes", [this] {
            std::vector<std::string> paragraphs;
            for (const Note& note : model_.notes_so_far())
                paragraphs.insert(paragraphs.end(),
                                  {"", (note.is_warning() ? "Warning: " : "Note: ") + note.text});
            if (paragraphs.empty() && !model_.workers().is_busy()) paragraphs = {"", "There are none."};
            return paragraphs;
        }));
    } else {
        return false;
    }
    return true;
}

}  // namespace sepia::terminal
