#include "runtime/openmp/gomp_runtimes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/interpose/next.h"
#include "runtime/openmp/loaded_code.h"

#pragma weak dlvsym  // musl has none.

#define AS_NAME(name, ...) #name,
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define PREPEND(list, entry)                                                                            \
    for ((entry)->next = LOAD(list); !__atomic_compare_exchange_n(&(list), &(entry)->next, entry, true, \
                                                                  __ATOMIC_RELEASE, __ATOMIC_RELAXED);)

// A function that every runtime has, and the shim does not.
static const char witness[] = "GOMP_critical_end";

struct Caller {
    uint64_t start;
    uint64_t end;
    uint32_t closings;
    const struct Runtime*
        runtime;  // Null for one that calls none itself, but what it called ended in a jump.
    const struct Caller* next;
};

const struct Runtime* first_runtime;
__thread const struct Runtime* latest_runtime;

static const struct Runtime* runtimes;
static const struct Caller* callers;  // The latest first.
static uint32_t closings;             // After one, another library may lie at a caller's address.

// Before glibc 2.36, RTLD_NEXT gives the oldest version, and the locks of OpenMP 2.5 have another layout.
static void* find_call(void* handle, const char* name) {
    void* of_locks = dlvsym != NULL && strstr(name, "_lock") != NULL ? dlvsym(handle, name, "OMP_3.0") : NULL;
    return of_locks != NULL ? of_locks : dlsym(handle, name);
}

static void fill(struct Runtime* runtime, void* handle) {
    static const char* const names[CALLS] = {ALL_CALLS(AS_NAME)};
    for (size_t call = 0; call < CALLS; ++call) runtime->calls[call] = find_call(handle, names[call]);
    // LLVM's may be loaded too, behind libgomp.
    const uint64_t fork_call = (uint64_t)dlsym(handle, "__kmpc_fork_call");
    runtime->has_ompt =
        fork_call != 0 && library_at(fork_call).start == library_at((uint64_t)dlsym(handle, witness)).start;
}

__attribute__((constructor)) static void find_first_runtime(void) {
    static struct Runtime first;
    const int saved_errno = errno;
    if (dlsym(RTLD_NEXT, witness) != NULL) {
        fill(&first, RTLD_NEXT);
        __atomic_store_n(&first_runtime, &first, __ATOMIC_RELEASE);
    }
    dlerror();
    errno = saved_errno;
}

EXPORTED int dlclose(void* handle) {
    NEXT(dlclose);
    __atomic_add_fetch(&closings, 1, __ATOMIC_ACQ_REL);
    const int outcome = next(handle);
    __atomic_add_fetch(&closings, 1, __ATOMIC_ACQ_REL);
    return outcome;
}

static void* handle_of(const struct Library* library) {
    return dlopen(*library->name != '\0' ? library->name : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

// It then stays loaded, as its functions are remembered.
static const struct Runtime* open_runtime(const struct Library* library) {
    if (library->end == 0) return NULL;
    for (const struct Runtime* known = LOAD(runtimes); known != NULL; known = known->next) {
        if (known->start == library->start) return known;
    }
    void* handle = handle_of(library);
    struct Runtime* runtime = handle != NULL ? malloc(sizeof *runtime) : NULL;
    if (runtime == NULL) return NULL;
    fill(runtime, handle);
    runtime->start = library->start;
    PREPEND(runtimes, runtime);
    return runtime;
}

// As the loader would bind it now: first to what is global, and then to the library's own dependencies.
static struct Library runtime_in_scope(const struct Library* caller) {
    void* function = dlsym(RTLD_NEXT, witness);
    void* handle = function == NULL ? handle_of(caller) : NULL;
    if (handle != NULL) {
        NEXT(dlclose);
        function = dlsym(handle, witness);
        next(handle);
    }
    return library_at((uint64_t)function);
}

static struct Library choose_runtime(const struct Library* caller) {
    if (is_runtime(caller)) return *caller;
    if (caller->end == 0 || caller->start == library_at((uint64_t)choose_runtime).start)
        return (struct Library){0};
    struct Library found = runtime_bound_to(caller);
    return found.end != 0 || count_runtimes(&found) == 1 ? found : runtime_in_scope(caller);
}

__attribute__((noinline)) static const struct Runtime* meet_caller(uint64_t address, uint32_t closed) {
    const int saved_errno = errno;
    const struct Library library = library_at(address);
    const struct Library chosen = choose_runtime(&library);
    const struct Runtime* runtime = open_runtime(&chosen);
    struct Caller* caller = malloc(sizeof *caller);
    if (caller != NULL) {
        // Generated code is in no library.
        *caller = (struct Caller){library.end != 0 ? library.start : address,
                                  library.end != 0 ? library.end : address + 1, closed, runtime};
        PREPEND(callers, caller);
    }
    dlerror();
    errno = saved_errno;
    return runtime;
}

__attribute__((noinline)) static const struct Runtime* any_runtime(void) {
    struct Library first;
    count_runtimes(&first);
    const struct Runtime* runtime = open_runtime(&first);
    if (runtime != NULL) return runtime;
    // The loader would have ended the program too.
    static const char message[] = "sepia: the program calls OpenMP, but no runtime is loaded\n";
    _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 126 : 127);
}

const struct Runtime* find_runtime(const void* caller) {
    const uint64_t address = (uint64_t)caller;
    const uint32_t closed = LOAD(closings);
    const struct Caller* known = LOAD(callers);
    while (known != NULL && known->closings == closed && (address < known->start || address >= known->end))
        known = known->next;
    const struct Runtime* runtime =
        known != NULL && known->closings == closed ? known->runtime : meet_caller(address, closed);
    if (runtime == NULL) runtime = latest_runtime != NULL ? latest_runtime : any_runtime();
    return latest_runtime = runtime;
}
