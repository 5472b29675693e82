// The definitions that the shim's own hide from the program.
#pragma once

#pragma GCC visibility push(hidden)

// Where the file that holds `address` was loaded, or null.
const void* base_of(const void* address);

// The one that `caller` would have got, also from a library that dlopen keeps to itself; or null.
void* find_hidden(const char* name, const void* caller);

// A program such as mpi4py tests weak references to learn which functions its library has. Those that only
// the shim defines become null again.
void hide_what_the_library_lacks(void);

#pragma GCC visibility pop
