// Whether the program that this one is about to run can load the agent. Its loader would complain if not, and
// under musl it is of no use. All of this may run in the child of a vfork, so it allocates nothing.
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/agent/agent.h"

// Less than PATH_MAX, since the child of a clone may have a stack of one page.
enum { LONGEST_PATH = 1024 };

static const char own_name[] = "libsepia-agent.so";
static const char preload[] = "LD_PRELOAD=";

static char* entry_of(char* const* environment, const char* start) {
    for (; environment != NULL && *environment != NULL; ++environment) {
        if (strncmp(*environment, start, strlen(start)) == 0) return *environment;
    }
    return NULL;
}

// By the real ids, as an exec drops what a change of user has kept.
static bool is_usable(const char* path, int mode) {
    struct stat status = {0};
    return SYSTEM(access, path, mode) == 0 && SYSTEM(newfstatat, AT_FDCWD, path, &status, 0) == 0 &&
           S_ISREG(status.st_mode);
}

// Leaves in `path` the first usable file of that name. `directories` is an entry such as PATH's, or null.
static bool find_file(const char* name, size_t length, const char* directories, int mode,
                      char path[LONGEST_PATH]) {
    const bool is_searched = directories != NULL && memchr(name, '/', length) == NULL;
    for (const char* next = is_searched ? strchr(directories, '=') + 1 : "";; ++next) {
        const size_t size = strcspn(next, ":");
        if (size + length + 2 <= LONGEST_PATH) {
            copy_bytes(path, next, size);
            path[size] = '/';
            char* end = size == 0 ? path : path + size + 1;
            copy_bytes(end, name, length);
            end[length] = '\0';
            if (is_usable(path, mode)) return true;
        }
        if (*(next += size) == '\0') return false;
    }
}

// Its loader's name lies near its start. A script is judged by its interpreter.
static bool is_foreign(char path[LONGEST_PATH], bool may_be_script) {
    const long file = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return false;
    char* head = path;
    const long size = SYSTEM(read, file, head, LONGEST_PATH - 1);
    SYSTEM(close, file);
    if (size <= EI_CLASS) return false;
    head[size] = '\0';
    if (strncmp(head, ELFMAG, SELFMAG) == 0)
        return head[EI_CLASS] != ELFCLASS64 ||
               memmem(head, (size_t)size, "/ld-musl-", strlen("/ld-musl-")) != NULL;
    if (!may_be_script || strncmp(head, "#!", 2) != 0) return false;
    const char* interpreter = head + 2 + strspn(head + 2, " \t");
    const size_t length = strcspn(interpreter, " \t\n");
    copy_bytes(path, interpreter, length);
    path[length] = '\0';
    return is_usable(path, X_OK) && is_foreign(path, false);
}

bool is_unfit_for(const char* program, bool is_searched, char* const* environment, struct Preload* found) {
    if (!process.is_beside_perf || (found->entry = entry_of(environment, preload)) == NULL) return false;
    const char* name = strstr(found->entry, own_name);
    if (name == NULL) return false;
    const char* list = found->entry + strlen(preload);
    found->end = name + strlen(own_name);
    found->start = name;
    while (found->start > list && strchr(": ", found->start[-1]) == NULL) --found->start;

    // A sandbox may kill for any of the calls below. ldd must list the program's own libraries alone.
    if (process.is_sandboxed || entry_of(environment, "LD_TRACE_LOADED_OBJECTS=") != NULL) return true;
    char path[LONGEST_PATH];
    if (!find_file(found->start, (size_t)(found->end - found->start),
                   entry_of(environment, "LD_LIBRARY_PATH="), R_OK, path))
        return true;
    const char* directories = entry_of(environ, "PATH=");
    if (directories == NULL) directories = "PATH=/bin:/usr/bin";
    return program != NULL &&
           find_file(program, strlen(program), is_searched ? directories : NULL, X_OK, path) &&
           is_foreign(path, true);
}

void write_without_agent(const struct Preload* found, char* into) {
    const bool is_last = *found->end == '\0';
    const bool is_first = found->start == found->entry + strlen(preload);
    const size_t before = (size_t)(found->start - found->entry) - (is_last && !is_first ? 1 : 0);
    const char* after = is_last ? found->end : found->end + 1;
    copy_bytes(into, found->entry, before);
    copy_bytes(into + before, after, strlen(after) + 1);
}
