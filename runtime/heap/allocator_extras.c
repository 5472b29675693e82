// The calls that jemalloc, tcmalloc and mimalloc answer without going through malloc: their own operator new,
// mallocx and so on. The shim cannot export these names, since a program may test whether they exist, and a
// plugin must find its own C++ library. So it redirects the slots through which each library calls them.
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/heap/shim.h"

// With the bytes that each asks for, of its arguments a and b.
#define ALLOCATIONS(X)                       \
    X(_Znwm, a)                              \
    X(_Znam, a)                              \
    X(_ZnwmRKSt9nothrow_t, a)                \
    X(_ZnamRKSt9nothrow_t, a)                \
    X(_ZnwmSt11align_val_t, a)               \
    X(_ZnamSt11align_val_t, a)               \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, a) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, a) \
    X(mallocx, a)                            \
    X(tc_malloc, a)                          \
    X(tc_calloc, (a * b))                    \
    X(tc_memalign, b)                        \
    X(tc_new, a)                             \
    X(tc_newarray, a)                        \
    X(mi_malloc, a)                          \
    X(mi_zalloc, a)                          \
    X(mi_calloc, (a * b))                    \
    X(mi_malloc_aligned, a)

#define RELEASES(X)                        \
    X(_ZdlPv)                              \
    X(_ZdaPv)                              \
    X(_ZdlPvm)                             \
    X(_ZdaPvm)                             \
    X(_ZdlPvRKSt9nothrow_t)                \
    X(_ZdaPvRKSt9nothrow_t)                \
    X(_ZdlPvSt11align_val_t)               \
    X(_ZdaPvSt11align_val_t)               \
    X(_ZdlPvmSt11align_val_t)              \
    X(_ZdaPvmSt11align_val_t)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t) \
    X(dallocx)                             \
    X(sdallocx)                            \
    X(free_sized)                          \
    X(free_aligned_sized)                  \
    X(cfree)                               \
    X(tc_free)                             \
    X(tc_free_sized)                       \
    X(tc_delete)                           \
    X(tc_deletearray)                      \
    X(mi_free)

// With the bytes that each asks for, of the arguments that follow the block.
#define RESIZES(X) X(rallocx, a) X(tc_realloc, a) X(mi_realloc, a) X(reallocarray, (a * b))

typedef void* (*Allocate)(size_t, size_t, size_t);
typedef void (*Release)(void*, size_t, size_t);
typedef void* (*Resize)(void*, size_t, size_t);
typedef size_t (*Expand)(void*, size_t, size_t, int);

// operator new may throw, so nothing here has to be undone.
#define DEFINE_ALLOCATION(name, bytes)                                             \
    static void* next_##name;                                                      \
    static void* own_##name(size_t a, size_t b, size_t c) {                        \
        const uint64_t countdown = begin_outer_call();                             \
        return end_outer_call(countdown, ((Allocate)next_##name)(a, b, c), bytes); \
    }
ALLOCATIONS(DEFINE_ALLOCATION)

#define DEFINE_RELEASE(name)                                             \
    static void* next_##name;                                            \
    static void own_##name(void* block, size_t a, size_t b) {            \
        if (may_be_sampled(block)) send_release(SEPIA_HEAP_FREE, block); \
        ((Release)next_##name)(block, a, b);                             \
    }
RELEASES(DEFINE_RELEASE)

#define DEFINE_RESIZE(name, bytes)                                                            \
    static void* next_##name;                                                                 \
    static void* own_##name(void* old, size_t a, size_t b) {                                  \
        const bool was_sampled = may_be_sampled(old) && send_release(SEPIA_HEAP_RESIZE, old); \
        const uint64_t countdown = begin_outer_call();                                        \
        void* block = ((Resize)next_##name)(old, a, b);                                       \
        if (was_sampled && block == NULL && (bytes) != 0) undo_resize(old);                   \
        return end_outer_call(countdown, block, bytes);                                       \
    }
RESIZES(DEFINE_RESIZE)

// It resizes in place, and returns a size below the one asked for where it could not.
static void* next_xallocx;
static size_t own_xallocx(void* block, size_t size, size_t extra, int flags) {
    const size_t bytes = ((Expand)next_xallocx)(block, size, extra, flags);
    if (bytes < size) return bytes;
    if (may_be_sampled(block)) send_release(SEPIA_HEAP_FREE, block);
    end_outer_call(begin_outer_call(), block, bytes);
    return bytes;
}

static struct Extra {
    const char* name;
    void* own;
    void** next;    // To null, unless the allocator has it.
    bool is_first;  // No other library or program is ahead of the allocator with this name.
} extras[] = {
#define ENTRY(name) {#name, (void*)own_##name, &next_##name},
#define SIZED_ENTRY(name, bytes) ENTRY(name)
    ALLOCATIONS(SIZED_ENTRY) RELEASES(ENTRY) RESIZES(SIZED_ENTRY) ENTRY(xallocx)};

enum { EXTRAS = sizeof extras / sizeof *extras };

bool find_allocator_extras(void) {
    if (holds(program.allocator, dlsym(RTLD_NEXT, "gnu_get_libc_version"))) return false;
    for (struct Extra* extra = extras; extra < extras + EXTRAS; ++extra) {
        void* next = dlsym(RTLD_NEXT, extra->name);
        if (!holds(program.allocator, next)) continue;
        *extra->next = next;
        extra->is_first = dlsym(RTLD_DEFAULT, extra->name) == next;
    }
    dlerror();  // The program must not find ours.
    return true;
}

struct Library {
    uint64_t base;
    bool is_program;
    struct SepiaHeapRange read_only;  // Since it was relocated.
    struct SepiaHeapRange writable;   // From the first such segment to the last.
    uint64_t tags[DT_NUM];
};

// glibc adds the base to the addresses in a dynamic section, unless that is read-only.
static const void* table_of(const struct Library* library, int tag) {
    const uint64_t address = library->tags[tag];
    return (const void*)(address < library->base ? address + library->base : address);
}

static void set_slot(const struct Library* library, void** slot, void* function) {
    const uint64_t page = (uint64_t)slot / PAGE * PAGE;
    const bool is_protected = holds(library->read_only, slot);
    if (is_protected && SYSTEM(mprotect, page, PAGE, PROT_READ | PROT_WRITE) != 0) return;
    STORE(*slot, function);
    if (is_protected) SYSTEM(mprotect, page, PAGE, PROT_READ);
}

static void redirect_slots(const struct Library* library, int table, int size) {
    const Elf64_Rela* relocations = table_of(library, table);
    const Elf64_Sym* symbols = table_of(library, DT_SYMTAB);
    for (size_t index = 0; index < library->tags[size] / sizeof *relocations; ++index) {
        const uint64_t type = ELF64_R_TYPE(relocations[index].r_info);
        void** slot = (void**)(library->base + relocations[index].r_offset);
        if (type != SEPIA_CALL_SLOT && type != SEPIA_ADDRESS_SLOT && type != SEPIA_DATA_SLOT) continue;
        if (!holds(library->writable, slot) || (uint64_t)slot % sizeof *slot != 0) continue;
        // A slot for calls may not be bound yet.
        const bool is_bound_there = holds(program.allocator, *slot);
        if (type != SEPIA_CALL_SLOT && !is_bound_there) continue;
        const char* name = (const char*)table_of(library, DT_STRTAB) +
                           symbols[ELF64_R_SYM(relocations[index].r_info)].st_name;
        for (const struct Extra* extra = extras; extra < extras + EXTRAS; ++extra) {
            if (*extra->next == NULL || *extra->name != *name || strcmp(extra->name, name) != 0) continue;
            if (is_bound_there || extra->is_first || library->is_program) set_slot(library, slot, extra->own);
        }
    }
}

struct LibraryWalk {
    uint64_t seen;
    uint64_t first_new;
};

static int redirect_library(struct dl_phdr_info* info, size_t size, void* opaque) {
    (void)size;
    struct LibraryWalk* walk = opaque;
    if (walk->seen++ < walk->first_new) return 0;
    struct Library library;
    clear_bytes(&library, sizeof library);
    library.base = info->dlpi_addr;
    library.is_program = walk->seen == 1;
    for (const Elf64_Phdr* segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         ++segment) {
        const uint64_t start = library.base + segment->p_vaddr;
        const uint64_t end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO)
            library.read_only =
                (struct SepiaHeapRange){start / PAGE * PAGE, (end / PAGE - start / PAGE) * PAGE};
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) != 0) {
            if (library.writable.start == 0) library.writable.start = start;
            library.writable.bytes = end - library.writable.start;
        }
        if (segment->p_type != PT_DYNAMIC) continue;
        if (holds(program.allocator, (void*)start) || holds(program.shim, (void*)start)) return 0;
        for (const Elf64_Dyn* entry = (const Elf64_Dyn*)start; entry->d_tag != DT_NULL; ++entry) {
            if ((uint64_t)entry->d_tag < DT_NUM) library.tags[entry->d_tag] = entry->d_un.d_val;
        }
    }
    redirect_slots(&library, DT_RELA, DT_RELASZ);
    redirect_slots(&library, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

// The loader adds to the end of its list.
void redirect_allocator_extras(uint64_t new_libraries) {
    struct LibraryWalk count = {0, UINT64_MAX};
    dl_iterate_phdr(redirect_library, &count);
    struct LibraryWalk walk = {0, count.seen > new_libraries ? count.seen - new_libraries : 0};
    dl_iterate_phdr(redirect_library, &walk);
}
