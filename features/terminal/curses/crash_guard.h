// Puts the terminal back if the program crashes.
#pragma once

#include <termios.h>

#include <string_view>

namespace sepia::terminal {

// One at a time.
class CrashGuard {
public:
    // `farewell` is what to write to the standard output.
    CrashGuard(const termios& modes, std::string_view farewell);
    CrashGuard(const CrashGuard&) = delete;
    CrashGuard& operator=(const CrashGuard&) = delete;
    ~CrashGuard();
};

}  // namespace sepia::terminal
