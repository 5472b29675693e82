// Sends the executable mappings ahead of the samples that need them. The agent must do this itself, since a
// short process, or a plugin, is gone before the collector could look.
#include <fcntl.h>
#include <stddef.h>

#include "runtime/agent/agent.h"

enum { MOST_RANGES = 4096, TIME_PER_READING_TIME = 1000 };

struct Range {
    uint64_t start;
    uint64_t end;
};

// Written by the thread that set `reading`; the others only search them.
static struct Range ranges[MOST_RANGES];
static uint32_t range_count;
static uint64_t trusted_until;  // Code can also be mapped in ways that nothing here notices.
static bool reading;

// The mappings are stale while these differ.
static uint32_t changes = 1;
static uint32_t changes_sent;

void mark_mappings_stale(void) {
    __atomic_add_fetch(&changes, 1, __ATOMIC_RELEASE);
}

void forget_mappings(void) {
    reading = false;
    mark_mappings_stale();
}

static bool is_known(uint64_t address) {
    for (uint32_t index = 0; index < range_count; ++index) {
        if (address < ranges[index].end) return address >= ranges[index].start;
    }
    return false;
}

// Also passes the character that ends the number.
static uint64_t take_hex(const char** text) {
    uint64_t value = 0;
    for (char digit = *(*text)++; digit >= '0'; digit = *(*text)++) {
        value = value * 16 + (uint64_t)(digit >= 'a' ? digit - 'a' + 10 : digit - '0');
    }
    return value;
}

// A line starts "START-END rwxp".
static bool note_if_executable(const char* line) {
    const uint64_t start = take_hex(&line);
    const uint64_t end = take_hex(&line);
    if (line[2] != 'x') return false;
    if (range_count < MOST_RANGES) ranges[range_count++].start = start;
    ranges[range_count - 1].end = end;
    return true;
}

// Reads from `*offset` until the record is half full, which leaves room for the longest line. Returns the
// bytes that it keeps.
static uint32_t read_lines(char* text, long file, uint64_t* offset, bool* is_at_end) {
    const uint64_t room = SEPIA_AGENT_MAPPINGS_BYTES;
    uint64_t kept = 0;
    uint64_t filled = 0;  // Beyond `kept` lies the start of a line.
    long count = 1;
    while (count > 0 && kept < room / 2) {
        count = SYSTEM(pread64, file, text + filled, room - filled, *offset);
        if (count <= 0) break;
        *offset += (uint64_t)count;
        const uint64_t end = filled + (uint64_t)count;
        uint64_t line = kept;
        for (uint64_t at = filled; at < end; ++at) {
            if (text[at] != '\n') continue;
            if (note_if_executable(text + line)) {
                copy_bytes(text + kept, text + line, at + 1 - line);
                kept += at + 1 - line;
            }
            line = at + 1;
        }
        copy_bytes(text + kept, text + line, end - line);
        filled = kept + end - line;
    }
    *offset -= filled - kept;
    *is_at_end = count <= 0;
    return (uint32_t)kept;
}

static bool send_mappings(void) {
    struct SepiaDraft draft;
    struct SepiaThreadState* state = begin_record(&draft, SEPIA_AGENT_MAPPINGS, SEPIA_AGENT_MAPPINGS_BYTES);
    if (state == NULL) return false;
    // Not /proc/self, which is empty once the first thread has ended.
    const long file = SYSTEM(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        // After a chroot, or with no descriptor left. The collector then reads them from outside.
        end_record(&draft, 0);
        return true;
    }
    range_count = 0;
    uint64_t offset = 0;
    bool is_complete = false;
    while (state != NULL) {
        end_record(&draft, read_lines((char*)(state + 1), file, &offset, &is_complete));
        state = is_complete ? NULL : begin_record(&draft, SEPIA_AGENT_MAPPINGS, SEPIA_AGENT_MAPPINGS_BYTES);
    }
    SYSTEM(close, file);
    return is_complete;
}

enum Mappings send_mappings_if_stale(uint64_t address) {
    const uint64_t now = read_clock(CLOCK_MONOTONIC);
    const uint32_t seen = __atomic_load_n(&changes, __ATOMIC_ACQUIRE);
    const bool is_fresh = seen == __atomic_load_n(&changes_sent, __ATOMIC_ACQUIRE);
    if (is_fresh && now < trusted_until && is_known(address)) return MAPPINGS_SENT;
    if (__atomic_exchange_n(&reading, true, __ATOMIC_ACQUIRE)) return MAPPINGS_BEING_READ;

    __atomic_store_n(&changes_sent, seen - 1, __ATOMIC_SEQ_CST);
    const uint64_t cpu_time = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const bool sent = send_mappings();
    const uint64_t cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    trusted_until = now + NANOSECONDS_PER_SECOND + cost * TIME_PER_READING_TIME;
    if (sent) __atomic_store_n(&changes_sent, seen, __ATOMIC_RELEASE);
    __atomic_store_n(&reading, false, __ATOMIC_RELEASE);
    return sent ? MAPPINGS_SENT : MAPPINGS_DID_NOT_FIT;
}
