#include "runtime/interpose/next_program.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/transport/system.h"

// Less than PATH_MAX, since the child of a clone may have a stack of one page.
enum { LONGEST_PATH = 1024 };

static const char preload[] = "LD_PRELOAD=";

char* entry_of(char* const* environment, const char* start) {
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

// Where its program headers lie beyond `head`, it is taken to name one.
static bool names_loader(const char* head, size_t size) {
    Elf64_Ehdr header = {0};
    if (size < sizeof header) return true;
    copy_bytes(&header, head, sizeof header);
    if (header.e_phoff > size || header.e_phnum * sizeof(Elf64_Phdr) > size - header.e_phoff) return true;
    Elf64_Word type = PT_NULL;
    for (size_t index = 0; index < header.e_phnum && type != PT_INTERP; ++index)
        copy_bytes(&type, head + header.e_phoff + index * sizeof(Elf64_Phdr), sizeof type);
    return type == PT_INTERP;
}

// The descriptor by which this process has that file open already; else -1.
__attribute__((noinline)) static long own_descriptor_of(const char* path) {
    struct stat status = {0};
    if (SYSTEM(newfstatat, AT_FDCWD, path, &status, 0) != 0) return -1;
    const dev_t device = status.st_dev;
    const ino_t inode = status.st_ino;
    const long list = SYSTEM(openat, AT_FDCWD, "/proc/thread-self/fd", O_RDONLY | O_CLOEXEC);
    if (list < 0) return -1;
    long found = -1;
    uint64_t entries[24] = {0};
    for (long size = 0; found < 0 && (size = SYSTEM(getdents64, list, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size && found < 0;) {
            const char* entry = (const char*)entries + at;
            const char* digit = entry + offsetof(struct dirent, d_name);
            unsigned short length = 0;
            copy_bytes(&length, entry + offsetof(struct dirent, d_reclen), sizeof length);
            at += length;
            if (*digit == '.') continue;
            long number = 0;
            while (*digit != '\0') number = number * 10 + (*digit++ - '0');
            if (SYSTEM(fstat, number, &status) == 0 && status.st_dev == device && status.st_ino == inode)
                found = number;
        }
    }
    SYSTEM(close, list);
    return found;
}

// Closing any descriptor of a file would release the POSIX locks that the process holds on it.
static long read_head(const char* path, char head[LONGEST_PATH]) {
    const long own = own_descriptor_of(path);
    const long file = own >= 0 ? own : SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return file;
    const long size = SYSTEM(pread64, file, head, LONGEST_PATH - 1, 0);
    if (own < 0) SYSTEM(close, file);
    return size;
}

// Whether the kernel will set AT_SECURE. A mount with nosuid is not looked for.
__attribute__((noinline)) static bool runs_privileged(const char* path) {
    const long user = SYSTEM(getuid, 0);
    const long group = SYSTEM(getgid, 0);
    struct stat status = {0};
    const bool may_gain =
        SYSTEM(prctl, PR_GET_NO_NEW_PRIVS) != 1 && SYSTEM(newfstatat, AT_FDCWD, path, &status, 0) == 0;
    const bool sets_user = may_gain && (status.st_mode & S_ISUID) != 0;
    const bool sets_group = may_gain && (status.st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
    return (sets_user ? (long)status.st_uid : SYSTEM(geteuid, 0)) != user ||
           (sets_group ? (long)status.st_gid : SYSTEM(getegid, 0)) != group ||
           (may_gain && user != 0 && SYSTEM(getxattr, path, "security.capability", NULL, 0) > 0);
}

// Its loader's name lies near its start. A script is judged by its interpreter.
static enum ProgramKind kind_of_file(char path[LONGEST_PATH], bool may_be_script) {
    const enum ProgramKind dynamic = runs_privileged(path) ? PROGRAM_PRIVILEGED : PROGRAM_DYNAMIC;
    char* head = path;
    const long size = read_head(path, head);
    if (size <= EI_CLASS) return dynamic;
    head[size] = '\0';
    if (strncmp(head, ELFMAG, SELFMAG) == 0) {
        if (head[EI_CLASS] != ELFCLASS64 ||
            memmem(head, (size_t)size, "/ld-musl-", strlen("/ld-musl-")) != NULL)
            return PROGRAM_FOREIGN;
        return names_loader(head, (size_t)size) ? dynamic : PROGRAM_STATIC;
    }
    if (!may_be_script || strncmp(head, "#!", 2) != 0) return PROGRAM_DYNAMIC;
    const char* interpreter = head + 2 + strspn(head + 2, " \t");
    const size_t length = strcspn(interpreter, " \t\n");
    copy_bytes(path, interpreter, length);
    path[length] = '\0';
    return is_usable(path, X_OK) ? kind_of_file(path, false) : PROGRAM_DYNAMIC;
}

enum ProgramKind kind_of_program(const char* program, bool is_searched) {
    const char* directories = entry_of(environ, "PATH=");
    if (directories == NULL) directories = "PATH=/bin:/usr/bin";
    char path[LONGEST_PATH];
    return program != NULL &&
                   find_file(program, strlen(program), is_searched ? directories : NULL, X_OK, path)
               ? kind_of_file(path, true)
               : PROGRAM_MISSING;
}

struct Preload find_in_preload(char* const* environment, const char* file_name) {
    struct Preload found = {entry_of(environment, preload)};
    if (found.entry == NULL || (found.start = strstr(found.entry, file_name)) == NULL) return found;
    found.end = found.start + strlen(file_name);
    while (found.start > found.entry + strlen(preload) && strchr(": ", found.start[-1]) == NULL)
        --found.start;
    return found;
}

// ldd must list the program's own libraries alone.
bool may_preload(const char* library, size_t length, char* const* environment) {
    char path[LONGEST_PATH];
    return entry_of(environment, "LD_TRACE_LOADED_OBJECTS=") == NULL &&
           find_file(library, length, entry_of(environment, "LD_LIBRARY_PATH="), R_OK, path);
}

static char* append(char* into, const char* text, size_t length) {
    copy_bytes(into, text, length);
    return into + length;
}

void write_preload(const struct Preload* found, char* into) {
    const char* rest = found->entry + strlen(preload);
    into = append(into, preload, strlen(preload));
    if (found->first != NULL) into = append(append(into, found->first, strlen(found->first)), ":", 1);
    if (found->start != NULL) {
        // One separator goes with the shim.
        const bool is_last = *found->end == '\0';
        into = append(into, rest, (size_t)(found->start - rest) - (is_last && found->start != rest ? 1 : 0));
        rest = is_last ? found->end : found->end + 1;
    }
    append(into, rest, strlen(rest) + 1);
}
