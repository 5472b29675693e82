// Sends the mappings ahead of the stacks that need them: a short process is gone before the collector looks.
#include <fcntl.h>

#include "runtime/heap/shim.h"

// Code can also be mapped in ways that nothing here notices, so the mappings are read again now and then:
// after so many times what that cost.
enum { PATIENCE = 1000, PATIENCE_WITH_GENERATED_CODE = 20 };

static uint32_t code_changes = 1;
static bool has_generated_code;

// Not with dl_iterate_phdr: a sanitizer that is still starting has replaced that, and cannot answer it yet.
struct SepiaHeapRange library_around(const void* address) {
    struct SepiaHeapRange range = {0, 0};
    Dl_info library;
    if (dladdr(address, &library) == 0) return range;
    const Elf64_Ehdr* header = library.dli_fbase;
    const Elf64_Phdr* segments = (const Elf64_Phdr*)((const char*)header + header->e_phoff);
    uint64_t first = UINT64_MAX;
    for (const Elf64_Phdr* segment = segments; segment < segments + header->e_phnum; ++segment) {
        if (segment->p_type != PT_LOAD) continue;
        if (first == UINT64_MAX) first = segment->p_vaddr / PAGE * PAGE;
        range = (struct SepiaHeapRange){(uint64_t)header, segment->p_vaddr + segment->p_memsz - first};
    }
    return range;
}

void note_new_library(void) {
    __atomic_add_fetch(&code_changes, 1, __ATOMIC_RELEASE);
}

void note_generated_code(void) {
    STORE(has_generated_code, true);
}

// Fills a record with whole lines, and moves `*offset` past them. Returns their size.
static uint32_t read_lines(char* text, long file, uint64_t* offset) {
    uint32_t filled = 0;
    for (long count = 1; count > 0 && filled < SEPIA_HEAP_MAPPINGS_BYTES;) {
        count = SYSTEM(pread64, file, text + filled, SEPIA_HEAP_MAPPINGS_BYTES - filled, *offset + filled);
        if (count > 0) filled += (uint32_t)count;
    }
    while (filled > 0 && text[filled - 1] != '\n') --filled;
    *offset += filled;
    return filled;
}

// After a chroot, or with no descriptor left, one empty record has the collector read them from outside.
static bool send_mappings(uint64_t now) {
    // Not /proc/self, which is empty once the first thread has ended.
    const long file = SYSTEM(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0) return send_bytes(SEPIA_HEAP_MAPPINGS, now, NULL, 0);
    uint64_t offset = 0;
    char* text = NULL;
    for (uint32_t bytes = SEPIA_HEAP_MAPPINGS_BYTES; bytes > SEPIA_HEAP_MAPPINGS_BYTES / 2;) {
        struct SepiaDraft draft;
        if ((text = reserve_record(&draft, SEPIA_HEAP_MAPPINGS, now, SEPIA_HEAP_MAPPINGS_BYTES)) == NULL)
            break;
        bytes = read_lines(text, file, &offset);
        sepia_commit(&program.channel, &draft, bytes);
    }
    SYSTEM(close, file);
    return text != NULL;
}

// Threads that find them stale together all send them, so that none has to wait for another.
bool send_mappings_if_stale(uint64_t now) {
    struct Life* life = program.life;
    const uint32_t changes = LOAD(code_changes);
    const uint64_t cost = LOAD(life->mappings_cost);
    const uint64_t trusted = LOAD(has_generated_code) ? cost * PATIENCE_WITH_GENERATED_CODE
                                                      : NANOSECONDS_PER_SECOND + cost * PATIENCE;
    if (changes == LOAD(life->code_changes_sent) && now < LOAD(life->mappings_sent_at) + trusted)
        return false;

    STORE(has_generated_code, false);
    const uint64_t cpu_time = read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (!send_mappings(now)) return true;
    STORE(life->mappings_cost, read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
    STORE(life->mappings_sent_at, now);
    STORE(life->code_changes_sent, changes);
    return true;
}
