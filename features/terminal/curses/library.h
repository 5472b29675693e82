// ncurses, which is opened on first use, so that every other command runs without it.
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>

#include "common/os/error.h"

// The library's function of that name, with its own prototype. Throws Error.
#define NCURSES(function)                                                                             \
    ([] {                                                                                             \
        static const auto found = reinterpret_cast<decltype(&(function))>(find_in_curses(#function)); \
        return found;                                                                                 \
    }())

namespace sepia::terminal {

inline void* find_in_curses(const char* name) {
    static void* const library = ::dlopen("libncursesw.so.6", RTLD_LAZY | RTLD_LOCAL);
    void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr) {
        throw Error(
            "libncursesw.so.6 is not installed. Install libncursesw6 (Debian) or ncurses-libs (Fedora), or "
            "use 'sepia report hotspots'.");
    }
    return function;
}

}  // namespace sepia::terminal
