// Reads what the loader has made of the process's libraries. Unlike dlsym and dladdr, this does not wait for
// a dlopen to end, whose library's constructor may be running a parallel region.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct Library {
    uint64_t start;  // Both 0 for none.
    uint64_t end;
    uint64_t bias;
    const char* name;
    const Elf64_Dyn* dynamic;
};

struct Library library_at(uint64_t address);

// Whether it offers libgomp's functions. The shim does not count.
bool is_runtime(const struct Library* library);

// How many do. `first` gets the first.
unsigned count_runtimes(struct Library* first);

// The runtime to which the loader has bound any of the library's calls that do not go through the shim.
struct Library runtime_bound_to(const struct Library* library);

#pragma GCC visibility pop
