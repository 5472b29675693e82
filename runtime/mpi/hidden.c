#include "runtime/mpi/hidden.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/interposing.h"
#include "runtime/transport/system.h"

enum { PAGE = 4096 };

const void* base_of(const void* address) {
    Dl_info place;
    return address != NULL && dladdr(address, &place) != 0 ? place.dli_fbase : NULL;
}

static bool is_own(const void* address) {
    return base_of(address) == base_of((const void*)find_hidden);
}

// The handle is kept, so that the library stays where its functions were found.
static void* find_through(const char* path, const char* name) {
    void* library = path != NULL && *path != '\0' ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void* found = library != NULL ? dlsym(library, name) : NULL;
    if (found != NULL && !is_own(found)) return found;
    if (library != NULL) dlclose(library);
    return NULL;
}

struct LoadedFile {
    unsigned before;
    const char* path;
    uint64_t base;
    const Elf64_Phdr* segments;
    unsigned segment_count;
};

static int pick_file(struct dl_phdr_info* info, size_t size, void* wanted) {
    (void)size;
    struct LoadedFile* file = wanted;
    if (file->before-- != 0) return 0;
    *file = (struct LoadedFile){0, info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    return 1;
}

// One at a time, since dlopen and dlsym could deadlock inside the iteration.
static bool find_nth_file(unsigned index, struct LoadedFile* file) {
    file->before = index;
    return dl_iterate_phdr(pick_file, file) != 0;
}

void* find_hidden(const char* name, const void* caller) {
    const int saved_errno = errno;
    void* found = dlsym(RTLD_NEXT, name);
    Dl_info place;
    if (found == NULL && dladdr(caller, &place) != 0) found = find_through(place.dli_fname, name);
    // After a tail call, the return address is another library's.
    struct LoadedFile file;
    for (unsigned index = 0; found == NULL && find_nth_file(index, &file); ++index)
        found = find_through(file.path, name);
    dlerror();  // The program must not find ours.
    errno = saved_errno;
    return found;
}

static const Elf64_Phdr* segment_of(const struct LoadedFile* file, uint32_t type) {
    for (unsigned index = 0; index < file->segment_count; ++index) {
        if (file->segments[index].p_type == type) return &file->segments[index];
    }
    return NULL;
}

static uint64_t dynamic_value(const struct LoadedFile* file, int64_t tag) {
    const Elf64_Phdr* segment = segment_of(file, PT_DYNAMIC);
    if (segment == NULL) return 0;
    const Elf64_Dyn* entry = (const Elf64_Dyn*)(file->base + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// glibc adds the base to the addresses in a dynamic section, unless that is read-only.
static const void* dynamic_table(const struct LoadedFile* file, int64_t tag) {
    const uint64_t address = dynamic_value(file, tag);
    return (const void*)(address < file->base ? address + file->base : address);
}

// The loader protects the whole pages of a RELRO segment.
static void clear_slot(const struct LoadedFile* file, void** slot) {
    const Elf64_Phdr* fixed = segment_of(file, PT_GNU_RELRO);
    const uint64_t page = (uint64_t)slot / PAGE * PAGE;
    const bool is_protected = fixed != NULL && page + PAGE > file->base + fixed->p_vaddr &&
                              page + PAGE <= file->base + fixed->p_vaddr + fixed->p_memsz;
    if (is_protected && SYSTEM(mprotect, page, PAGE, PROT_READ | PROT_WRITE) != 0) return;
    __atomic_store_n(slot, NULL, __ATOMIC_RELAXED);
    if (is_protected) SYSTEM(mprotect, page, PAGE, PROT_READ);
}

void hide_what_the_library_lacks(void) {
    struct LoadedFile file;
    for (unsigned index = 0; find_nth_file(index, &file); ++index) {
        const Elf64_Rela* relocations = dynamic_table(&file, DT_RELA);
        const Elf64_Sym* symbols = dynamic_table(&file, DT_SYMTAB);
        const char* names = dynamic_table(&file, DT_STRTAB);
        const uint64_t count = dynamic_value(&file, DT_RELASZ) / sizeof *relocations;
        for (uint64_t at = dynamic_value(&file, DT_RELACOUNT); at < count; ++at) {
            if (ELF64_R_TYPE(relocations[at].r_info) != SEPIA_ADDRESS_SLOT) continue;
            const Elf64_Sym* symbol = &symbols[ELF64_R_SYM(relocations[at].r_info)];
            const char* name = names + symbol->st_name;
            void** slot = (void**)(file.base + relocations[at].r_offset);
            if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && strstr(name, "MPI_") != NULL && is_own(*slot) &&
                find_hidden(name, slot) == NULL)
                clear_slot(&file, slot);
        }
    }
}
