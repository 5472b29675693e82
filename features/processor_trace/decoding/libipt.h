// Intel's libipt, which is opened on first use, so that everything else runs without it.
#pragma once

#include <dlfcn.h>
#include <intel-pt.h>

#include <memory>

#include "common/os/error.h"

// The library's function of that name, with its own prototype. Throws Error.
#define LIBIPT(function) \
    reinterpret_cast<decltype(&(function))>(sepia::collector::pt::find_in_libipt(#function))

namespace sepia::collector::pt {

inline void* find_in_libipt(const char* name) {
    static void* const library = ::dlopen("libipt.so.2", RTLD_LAZY | RTLD_LOCAL);
    void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr)
        throw Error(
            "a processor trace is decoded by libipt.so.2. Install libipt2 (Debian) or libipt (Fedora).");
    return function;
}

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

}  // namespace sepia::collector::pt
