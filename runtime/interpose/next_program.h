// Lets a preloaded shim decide what LD_PRELOAD says to each program that its process starts. All of this may
// run in the child of a vfork, so it allocates nothing.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct Preload {
    char* entry;        // "LD_PRELOAD=...", or null,
    const char* start;  // and the shim's path in it, or null.
    const char* end;
    const char* first;                         // A path to put before the others, or null.
    void (*if_left_out)(const char* program);  // Called where `first` cannot be put in. May be null.
};

// The shim defines this. Where it says so, the program gets what write_preload makes of `found`.
bool changes_preload(const char* program, bool is_searched, char* const* environment, struct Preload* found);

// From the shim's constructor.
void find_exec_calls(void);

// `start` is a name with its "=". Null where there is none.
char* entry_of(char* const* environment, const char* start);

struct Preload find_in_preload(char* const* environment, const char* file_name);

// False where the next program's loader would not find the library, or must not, as under ldd.
bool may_preload(const char* library, size_t length, char* const* environment);

enum ProgramKind {
    PROGRAM_DYNAMIC,  // Or of a kind that cannot be told.
    PROGRAM_STATIC,
    PROGRAM_FOREIGN,     // Of 32 bits, whose loader would complain, or of musl.
    PROGRAM_PRIVILEGED,  // It changes ids or gains capabilities, so its loader ignores paths in LD_PRELOAD.
    PROGRAM_MISSING,
};
enum ProgramKind kind_of_program(const char* program, bool is_searched);

// The entry without the shim, but with `first`. Without that, `into` may be the entry itself.
void write_preload(const struct Preload* found, char* into);
