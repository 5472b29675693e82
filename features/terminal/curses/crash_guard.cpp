#include "features/terminal/curses/crash_guard.h"

#include <unistd.h>

#include <csignal>
#include <iterator>

namespace sepia::terminal {
namespace {

constexpr int kCrashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

// A signal handler has no other way to get at it.
struct {
    termios modes;
    char farewell[256];
    size_t farewell_size;
    struct sigaction former[std::size(kCrashes)];
} remembered;

void restore_handlers() {
    for (size_t index = 0; index < std::size(kCrashes); ++index)
        ::sigaction(kCrashes[index], &remembered.former[index], nullptr);
}

void leave_screen_and_crash(int signal) {
    [[maybe_unused]] const ssize_t written =
        ::write(STDOUT_FILENO, remembered.farewell, remembered.farewell_size);
    ::tcsetattr(STDOUT_FILENO, TCSANOW, &remembered.modes);
    restore_handlers();
    ::raise(signal);  // It is blocked until this returns, so a core dump shows where the fault was.
}

}  // namespace

CrashGuard::CrashGuard(const termios& modes, std::string_view farewell) {
    remembered.modes = modes;
    remembered.farewell_size = farewell.copy(remembered.farewell, sizeof remembered.farewell);
    struct sigaction action {};
    action.sa_handler = leave_screen_and_crash;
    for (size_t index = 0; index < std::size(kCrashes); ++index)
        ::sigaction(kCrashes[index], &action, &remembered.former[index]);
}

CrashGuard::~CrashGuard() {
    restore_handlers();
}

}  // namespace sepia::terminal
