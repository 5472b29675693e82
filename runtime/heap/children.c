// Keeps the shim ahead of any allocator that a child is given, and out of a child that could not load it.
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#include "runtime/heap/shim.h"
#include "runtime/interpose/next_program.h"

static char own_path[1024];  // As LD_PRELOAD had it; empty where that is too long.

void remember_own_path(void) {
    const struct Preload found = find_in_preload(environ, SEPIA_HEAP_LIBRARY);
    const size_t length = (size_t)(found.end - found.start);
    if (length < sizeof own_path) copy_bytes(own_path, found.start, length);
}

// The channel is for its owner and root, in one IPC namespace. An exec drops any capability that a change of
// user has kept, so it is not enough that this process can reach it.
__attribute__((noinline)) static bool can_next_program_attach(void) {
    if (LOAD(program.stage) != RECORDING) return false;
    const struct SepiaChannelShape* shape = &program.channel.shape;
    struct shmid_ds status;
    clear_bytes(&status, sizeof status);
    if (SYSTEM(shmctl, program.channel.segment, IPC_STAT, &status) != 0 ||
        status.shm_segsz != sepia_ring_offset(shape, shape->ring_count))
        return false;
    const long user = SYSTEM(geteuid, 0);
    return user == 0 || user == status.shm_perm.uid;
}

static void send_not_preloaded(const char* path) {
    send_notice(SEPIA_HEAP_NOT_PRELOADED, path);
}

bool changes_preload(const char* path, bool is_searched, char* const* environment, struct Preload* found) {
    *found = find_in_preload(environment, SEPIA_HEAP_LIBRARY);
    const bool is_listed = found->start != NULL;
    // A sandbox may kill for any of the calls below. ldd runs no program.
    if (program.is_sandboxed || entry_of(environment, "LD_TRACE_LOADED_OBJECTS=") != NULL) return is_listed;
    const enum ProgramKind kind = kind_of_program(path, is_searched);
    if (kind == PROGRAM_MISSING) return false;

    const char* library = is_listed ? found->start : own_path;
    const bool is_usable =
        kind != PROGRAM_FOREIGN &&
        may_preload(library, is_listed ? (size_t)(found->end - library) : strlen(library), environment);
    const bool is_wanted = found->entry != NULL && entry_of(environment, SEPIA_HEAP_VARIABLE "=") != NULL;
    // The loader names none itself, and preloads all the same.
    const bool is_static = kind == PROGRAM_STATIC && strstr(path, "ld-linux") == NULL;
    if (!is_usable || !is_wanted || is_static || kind == PROGRAM_PRIVILEGED || !can_next_program_attach())
        send_not_preloaded(path);
    if (!is_usable) return is_listed;
    if (!is_wanted || *own_path == '\0' || found->start == found->entry + strlen("LD_PRELOAD=")) return false;
    found->first = own_path;
    if (!is_listed) found->if_left_out = send_not_preloaded;
    return true;
}
