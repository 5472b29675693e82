#include "runtime/openmp/loaded_code.h"

#include <string.h>

#include "arch/interposing.h"

static struct Library describe(const struct dl_phdr_info* info) {
    struct Library library = {.start = UINT64_MAX, .bias = info->dlpi_addr, .name = info->dlpi_name};
    for (const Elf64_Phdr* segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         ++segment) {
        const uint64_t start = library.bias + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) library.dynamic = (const Elf64_Dyn*)start;
        if (segment->p_type != PT_LOAD) continue;
        if (start < library.start) library.start = start;
        if (start + segment->p_memsz > library.end) library.end = start + segment->p_memsz;
    }
    return library;
}

static bool holds(const struct Library* library, uint64_t address) {
    return address >= library->start && address < library->end;
}

struct Search {
    uint64_t address;
    unsigned count;
    struct Library found;
};

static int match_address(struct dl_phdr_info* info, size_t size, void* data) {
    (void)size;
    struct Search* search = data;
    const struct Library library = describe(info);
    if (!holds(&library, search->address)) return 0;
    search->found = library;
    return 1;
}

struct Library library_at(uint64_t address) {
    struct Search search = {address};
    dl_iterate_phdr(match_address, &search);
    return search.found;
}

static uint64_t dynamic_value(const struct Library* library, Elf64_Sxword tag) {
    for (const Elf64_Dyn* entry = library->dynamic; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

// The loader adds the bias to some of these entries, and not to others.
static const char* dynamic_table(const struct Library* library, Elf64_Sxword tag) {
    const uint64_t value = dynamic_value(library, tag);
    return (const char*)(value == 0 || holds(library, value) ? value : library->bias + value);
}

bool is_runtime(const struct Library* library) {
    if (holds(library, (uint64_t)is_runtime)) return false;
    const char* names = dynamic_table(library, DT_STRTAB);
    for (const char* at = dynamic_table(library, DT_VERDEF); at != NULL;) {
        const Elf64_Verdef* version = (const Elf64_Verdef*)at;
        if (strcmp(names + ((const Elf64_Verdaux*)(at + version->vd_aux))->vda_name, "GOMP_1.0") == 0)
            return true;
        at = version->vd_next != 0 ? at + version->vd_next : NULL;
    }
    return false;
}

static int match_runtime(struct dl_phdr_info* info, size_t size, void* data) {
    (void)size;
    struct Search* search = data;
    const struct Library library = describe(info);
    if (is_runtime(&library) && search->count++ == 0) search->found = library;
    return 0;
}

unsigned count_runtimes(struct Library* first) {
    struct Search search = {0};
    dl_iterate_phdr(match_runtime, &search);
    *first = search.found;
    return search.count;
}

static struct Library runtime_in_slots(const struct Library* library, Elf64_Sxword table, Elf64_Sxword size) {
    const char* names = dynamic_table(library, DT_STRTAB);
    const Elf64_Sym* symbols = (const Elf64_Sym*)dynamic_table(library, DT_SYMTAB);
    const Elf64_Rela* relocations = (const Elf64_Rela*)dynamic_table(library, table);
    for (size_t index = 0; index < dynamic_value(library, size) / sizeof *relocations; ++index) {
        const Elf64_Rela* slot = &relocations[index];
        const uint64_t type = ELF64_R_TYPE(slot->r_info);
        if (type != SEPIA_CALL_SLOT && type != SEPIA_ADDRESS_SLOT) continue;
        const char* name = names + symbols[ELF64_R_SYM(slot->r_info)].st_name;
        if (strncmp(name, "omp_", strlen("omp_")) != 0 && strncmp(name, "GOMP_", strlen("GOMP_")) != 0)
            continue;
        const struct Library target = library_at(*(const uint64_t*)(library->bias + slot->r_offset));
        if (is_runtime(&target)) return target;
    }
    return (struct Library){0};
}

struct Library runtime_bound_to(const struct Library* library) {
    const struct Library called = runtime_in_slots(library, DT_JMPREL, DT_PLTRELSZ);
    return called.end != 0 ? called : runtime_in_slots(library, DT_RELA, DT_RELASZ);
}
