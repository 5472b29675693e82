// Every way in which libc starts a program, with the LD_PRELOAD that the shim chooses for it.
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/interpose/next.h"
#include "runtime/interpose/next_program.h"

#pragma weak dlvsym  // musl has none.

enum Way { EXEC, EXEC_SEARCHED, EXEC_OPENED, SPAWN, SPAWN_SEARCHED, SHELL, SHELL_WITH_PIPE, WAYS };

struct Launch {
    enum Way way;
    const char* program;
    char* const* arguments;
    char* const* environment;
    pid_t* child;
    const posix_spawn_file_actions_t* actions;
    const posix_spawnattr_t* attributes;
    int descriptor;
};

static void* libc_way(enum Way way) {
    static const char* const names[WAYS] = {"execve",       "execvpe", "fexecve", "posix_spawn",
                                            "posix_spawnp", "system",  "popen"};
    static void* known[WAYS];
    // Before glibc 2.36, dlsym gives the older version, which runs any unknown file as a script.
    if ((way == SPAWN || way == SPAWN_SEARCHED) && known[way] == NULL && dlvsym != NULL)
        known[way] = dlvsym(RTLD_NEXT, names[way], "GLIBC_2.15");
    return find_next(&known[way], names[way]);
}

// The child of a fork must not wait for the loader's lock.
void find_exec_calls(void) {
    for (enum Way way = EXEC; way < WAYS; ++way) libc_way(way);
}

static inline int call_libc(struct Launch launch) {
    if (launch.way == EXEC_OPENED)
        return ((__typeof__(fexecve)*)libc_way(launch.way))(launch.descriptor, launch.arguments,
                                                            launch.environment);
    if (launch.way < SPAWN)
        return ((__typeof__(execve)*)libc_way(launch.way))(launch.program, launch.arguments,
                                                           launch.environment);
    return ((__typeof__(posix_spawn)*)libc_way(launch.way))(launch.child, launch.program, launch.actions,
                                                            launch.attributes, launch.arguments,
                                                            launch.environment);
}

// Whether it has made the call, whose outcome is then in `outcome`.
__attribute__((noinline)) static bool call_with_other_preload(struct Launch launch, int* outcome) {
    struct Preload found;
    const bool is_searched = launch.way == EXEC_SEARCHED || launch.way == SPAWN_SEARCHED;
    if (!changes_preload(launch.program, is_searched, launch.environment, &found)) return false;
    size_t count = 0;
    while (launch.environment[count] != NULL) ++count;
    char* entries[count + 1];
    char rest[strlen(found.entry) + (found.first != NULL ? strlen(found.first) + 1 : 0) + 1];
    write_preload(&found, rest);
    for (size_t index = 0; index <= count; ++index)
        entries[index] = launch.environment[index] == found.entry ? rest : launch.environment[index];
    launch.environment = entries;
    *outcome = call_libc(launch);
    return true;
}

__attribute__((always_inline)) static inline int run(struct Launch launch) {
    {
        int outcome = 0;
        if (call_with_other_preload(launch, &outcome)) return outcome;
    }
    return call_libc(launch);
}

EXPORTED int execve(const char* path, char* const* arguments, char* const* environment) {
    return run((struct Launch){EXEC, path, arguments, environment});
}

EXPORTED int execv(const char* path, char* const* arguments) {
    return run((struct Launch){EXEC, path, arguments, environ});
}

EXPORTED int execvpe(const char* file, char* const* arguments, char* const* environment) {
    return run((struct Launch){EXEC_SEARCHED, file, arguments, environment});
}

EXPORTED int execvp(const char* file, char* const* arguments) {
    return run((struct Launch){EXEC_SEARCHED, file, arguments, environ});
}

EXPORTED int fexecve(int descriptor, char* const* arguments, char* const* environment) {
    char path[] = "/proc/thread-self/fd/0123456789";
    char* digits = strrchr(path, '/') + 1;
    size_t count = 1;
    for (unsigned rest = (unsigned)descriptor; rest >= 10; rest /= 10) ++count;
    digits[count] = '\0';
    for (unsigned rest = (unsigned)descriptor; count-- > 0; rest /= 10)
        digits[count] = (char)('0' + rest % 10);
    return run((struct Launch){EXEC_OPENED, path, arguments, environment, .descriptor = descriptor});
}

EXPORTED int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                         const posix_spawnattr_t* attributes, char* const* arguments,
                         char* const* environment) {
    return run((struct Launch){SPAWN, path, arguments, environment, child, actions, attributes});
}

EXPORTED int posix_spawnp(pid_t* child, const char* file, const posix_spawn_file_actions_t* actions,
                          const posix_spawnattr_t* attributes, char* const* arguments,
                          char* const* environment) {
    return run((struct Launch){SPAWN_SEARCHED, file, arguments, environment, child, actions, attributes});
}

static int run_listed(enum Way way, const char* program, const char* first, va_list rest,
                      bool has_environment) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char* next = first; next != NULL; next = va_arg(counted, const char*)) ++count;
    va_end(counted);
    char* arguments[count];
    for (size_t index = 0; index < count; ++index)
        arguments[index] = index == 0 ? (char*)first : va_arg(rest, char*);
    return run(
        (struct Launch){way, program, arguments, has_environment ? va_arg(rest, char* const*) : environ});
}

#define DEFINE_LISTED(name, way, has_environment)                                   \
    EXPORTED int name(const char* program, const char* first, ...) {                \
        va_list rest;                                                               \
        va_start(rest, first);                                                      \
        const int outcome = run_listed(way, program, first, rest, has_environment); \
        va_end(rest);                                                               \
        return outcome;                                                             \
    }
DEFINE_LISTED(execl, EXEC, false)
DEFINE_LISTED(execle, EXEC, true)
DEFINE_LISTED(execlp, EXEC_SEARCHED, false)

// These two take no environment. A process that cannot read the shim any more loses the entry for good.
__attribute__((noinline)) static void prepare_for_shell(void) {
    struct Preload found;
    if (!changes_preload("/bin/sh", false, environ, &found)) return;
    if (found.first == NULL) write_preload(&found, found.entry);
    if (found.if_left_out != NULL) found.if_left_out("/bin/sh");
}

EXPORTED int system(const char* command) {
    prepare_for_shell();
    return ((__typeof__(system)*)libc_way(SHELL))(command);
}

EXPORTED FILE* popen(const char* command, const char* mode) {
    prepare_for_shell();
    return ((__typeof__(popen)*)libc_way(SHELL_WITH_PIPE))(command, mode);
}
