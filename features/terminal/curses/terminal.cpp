#include "features/terminal/curses/terminal.h"

#include <fmt/format.h>
#include <langinfo.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <clocale>
#include <cwchar>

#include "analyzer/render/characters.h"
#include "collector/launch/signals.h"
#include "common/os/descriptor.h"
#include "features/terminal/curses/crash_guard.h"
#include "features/terminal/curses/library.h"

namespace sepia::terminal {
namespace {

// How long the rest of a key's sequence may take to follow its escape.
constexpr int kEscapeMilliseconds = 25;
constexpr int kMostColumns = 1000;
constexpr int kMostRows = 500;
constexpr short kUsualColour = -1;

struct Rendition {
    attr_t without_colour;
    attr_t with_colour;
    short foreground = kUsualColour;
    short background = kUsualColour;
};

// By Look. The eight basic colours follow the user's theme, light or dark.
constexpr Rendition kRenditions[] = {
    {A_NORMAL, A_NORMAL},
    {A_DIM, A_DIM},
    {A_BOLD, A_BOLD},
    {A_REVERSE, A_REVERSE},
    {A_BOLD | A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_MAGENTA},
    {A_BOLD, A_BOLD, COLOR_CYAN},
    {A_BOLD, A_BOLD, COLOR_YELLOW},
    {A_NORMAL, A_NORMAL, COLOR_YELLOW},
    {A_BOLD, A_BOLD, COLOR_RED},
    {A_NORMAL, A_NORMAL, COLOR_GREEN},
    {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_YELLOW},
    {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_RED},
    {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_CYAN},
    {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_GREEN},
};
static_assert(std::size(kRenditions) == static_cast<size_t>(Look::script_box) + 1);

constexpr std::pair<int, Press> kKeys[] = {
    {KEY_UP, key::kUp},       {KEY_DOWN, key::kDown},    {KEY_LEFT, key::kLeft},
    {KEY_RIGHT, key::kRight}, {KEY_PPAGE, key::kPageUp}, {KEY_NPAGE, key::kPageDown},
    {KEY_HOME, key::kHome},   {KEY_END, key::kEnd},      {KEY_BTAB, key::kBackTab},
    {KEY_ENTER, key::kEnter}, {'\r', key::kEnter},       {KEY_BACKSPACE, key::kBackspace},
    {'\b', key::kBackspace},
};

std::string capability(const char* name) {
    const char* text = NCURSES(tigetstr)(name);
    return text == nullptr || text == reinterpret_cast<char*>(-1) ? "" : text;
}

Error unfit_terminal() {
    const char* name = std::getenv("TERM");
    return Error(fmt::format(
        "TERM is '{}', which is no terminal that is known here to have a full screen. Try TERM=xterm, or use "
        "'sepia report hotspots'.",
        analyzer::printable(name != nullptr ? name : "")));
}

// The C library, which ncurses asks, may disagree with the canvas, as it does on a combining mark.
bool takes_columns(const std::string& glyph, int columns) {
    wchar_t character = 0;
    std::mbstate_t state{};
    return std::mbrtowc(&character, glyph.data(), glyph.size(), &state) == glyph.size() &&
           ::wcwidth(character) == columns;
}

// Those that would end, stop or resize the program, but for the ones that it was started to ignore.
sigset_t watched_signals() {
    sigset_t watched;
    sigemptyset(&watched);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU,
                             SIGTSTP, SIGCONT, SIGWINCH}) {
        struct sigaction action {};
        ::sigaction(number, nullptr, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&watched, number);
    }
    return watched;
}

}  // namespace

struct Terminal::State {
    int keyboard = -1;
    sigset_t former_mask{};
    os::Descriptor signals;
    std::unique_ptr<FILE, int (*)(FILE*)> input{nullptr, std::fclose};
    SCREEN* screen = nullptr;
    WINDOW* window = nullptr;
    std::optional<CrashGuard> guard;
    bool is_utf8 = false;
    bool has_colour = false;
    int width = 0;
    int height = 0;

    ~State() {
        if (screen != nullptr) {
            NCURSES(endwin)();
            NCURSES(delscreen)(screen);
        }
        guard.reset();
        ::pthread_sigmask(SIG_SETMASK, &former_mask, nullptr);
    }
};

Terminal::Terminal(int keyboard) : state_(std::make_unique<State>()) {
    State& state = *state_;
    state.keyboard = keyboard;
    const sigset_t watched = watched_signals();
    ::pthread_sigmask(SIG_BLOCK, &watched, &state.former_mask);
    state.signals = os::Descriptor(::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
    state.input.reset(::fdopen(::dup(keyboard), "r"));
    termios modes{};
    if (!state.signals || !state.input || ::tcgetattr(STDOUT_FILENO, &modes) != 0)
        throw_errno("cannot take over the terminal");

    std::setlocale(LC_CTYPE, "");
    state.is_utf8 = std::string_view(::nl_langinfo(CODESET)) == "UTF-8";
    // ncurses would put in handlers that leave with another status.
    const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
    const auto on_termination = std::signal(SIGTERM, SIG_IGN);
    state.screen = NCURSES(newterm)(nullptr, stdout, state.input.get());
    std::signal(SIGINT, on_interrupt);
    std::signal(SIGTERM, on_termination);
    if (state.screen == nullptr || capability("cup").empty()) throw unfit_terminal();
    state.guard.emplace(modes,
                        capability("sgr0") + capability("cnorm") + capability("rmkx") + capability("rmcup"));

    NCURSES(cbreak)();
    NCURSES(noecho)();
    NCURSES(curs_set)(0);
    NCURSES(typeahead)(-1);
    NCURSES(set_escdelay)(kEscapeMilliseconds);
    const char* no_colour = std::getenv("NO_COLOR");
    state.has_colour = (no_colour == nullptr || *no_colour == '\0') && NCURSES(has_colors)() &&
                       NCURSES(start_color)() == OK && NCURSES(use_default_colors)() == OK;
    for (size_t look = 1; state.has_colour && look < std::size(kRenditions); ++look) NCURSES(init_pair)
    (static_cast<short>(look), kRenditions[look].foreground, kRenditions[look].background);
    state.window = NCURSES(newwin)(0, 0, 0, 0);
    if (state.window == nullptr) throw unfit_terminal();
    NCURSES(keypad)(state.window, true);
    NCURSES(nodelay)(state.window, true);
    follow_size();
}

Terminal::~Terminal() = default;

void Terminal::follow_size() {
    State& state = *state_;
    winsize size{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 && size.ws_col != 0) {
        const int rows = std::min<int>(size.ws_row, kMostRows);
        const int columns = std::min<int>(size.ws_col, kMostColumns);
        NCURSES(resize_term)(rows, columns);
        NCURSES(wresize)(state.window, rows, columns);
    }
    state.width = NCURSES(getmaxx)(state.window);
    state.height = NCURSES(getmaxy)(state.window);
    repaint();
}

void Terminal::repaint() {
    NCURSES(clearok)(state_->window, true);
}

Canvas Terminal::blank_canvas() const {
    return {state_->width, state_->height, state_->is_utf8};
}

void Terminal::show(const Canvas& canvas) {
    const State& state = *state_;
    std::string run;
    for (int y = 0; y < canvas.height(); ++y) {
        for (int x = 0; x < canvas.width();) {
            const Look look = canvas.at(x, y).look;
            const Rendition& rendition = kRenditions[static_cast<size_t>(look)];
            NCURSES(wmove)(state.window, y, x);
            NCURSES(wattr_set)
            (state.window, state.has_colour ? rendition.with_colour : rendition.without_colour,
             static_cast<short>(state.has_colour ? look : Look::plain), nullptr);
            for (run.clear(); x < canvas.width() && canvas.at(x, y).look == look;) {
                const std::string& glyph = canvas.at(x, y).glyph;
                const int columns = x + 1 < canvas.width() && canvas.at(x + 1, y).glyph.empty() ? 2 : 1;
                if (glyph.size() == 1 || takes_columns(glyph, columns)) {
                    run += glyph;
                } else {
                    run.append(columns, '?');
                }
                x += columns;
            }
            NCURSES(waddnstr)(state.window, run.data(), static_cast<int>(run.size()));
        }
    }
    NCURSES(wrefresh)(state.window);
}

int Terminal::keyboard() const {
    return state_->keyboard;
}

std::optional<Press> Terminal::next_key() {
    for (int code = 0; (code = NCURSES(wgetch)(state_->window)) != ERR;) {
        for (const auto& [theirs, ours] : kKeys) {
            if (code == theirs) return ours;
        }
        if (code < KEY_MIN) return code;
    }
    return std::nullopt;
}

int Terminal::signal_descriptor() const {
    return state_->signals.get();
}

int Terminal::handle_signals() {
    for (signalfd_siginfo info{}; ::read(signal_descriptor(), &info, sizeof info) == sizeof info;) {
        const auto number = static_cast<int>(info.ssi_signo);
        if (number == SIGTSTP) {
            NCURSES(endwin)();
            collector::take_default_action(SIGTSTP);
        } else if (number == SIGCONT) {
            NCURSES(reset_prog_mode)();  // After SIGSTOP, the shell has set its own.
        } else if (number != SIGWINCH) {
            return number;
        }
        follow_size();
    }
    return 0;
}

}  // namespace sepia::terminal
