// libbpf, which is opened on first use, so that the other backends run without it.
#pragma once

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dlfcn.h>

#include "collector/backends/backend.h"

// The library's function of that name, with its own prototype. Throws Refusal.
#define LIBBPF(function) reinterpret_cast<decltype(&(function))>(find_in_libbpf(#function))

namespace sepia::collector::bpf {

inline void* find_in_libbpf(const char* name) {
    static void* const library = ::dlopen("libbpf.so.1", RTLD_LAZY | RTLD_LOCAL);
    void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr)
        throw Refusal("libbpf.so.1 is not installed", "Install libbpf1 (Debian) or libbpf (Fedora).");
    return function;
}

}  // namespace sepia::collector::bpf
