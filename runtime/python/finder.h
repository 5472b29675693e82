// SPDX-License-Identifier: GPL-2.0 OR MIT
// Finds CPython in a process, by looking _PyRuntime up in each object that the dynamic loader lists. It needs
// no word from the collector, so even the first sample of a short-lived process has its frames. Each function
// is one step, and returns the next.
#pragma once

#include "runtime/python/walk.h"

enum {
    PYTHON_MOST_HEADERS = 32,
    PYTHON_MOST_DYNAMIC_READS = 32,
    PYTHON_LONGEST_CHAIN = 64,
    PYTHON_OBJECTS_IN_A_WALK = 32,  // The next walk goes on from there.
    // In between, a program with no Python costs one read, to see whether it has loaded another object.
    PYTHON_RESTART_NANOSECONDS = 2000000000,
    // A page that is not in memory may be one that the loader is just about to touch.
    PYTHON_LEAST_PATIENCE = 100000,
    PYTHON_MOST_PATIENCE = 64000000,

    // From the ELF specification and <link.h>.
    PYTHON_PT_DYNAMIC = 2,
    PYTHON_PT_PHDR = 6,
    PYTHON_PROGRAM_HEADER_BYTES = 56,
    PYTHON_DT_SYMTAB = 6,
    PYTHON_DT_DEBUG = 21,
    PYTHON_DT_GNU_HASH = 0x6ffffef5,
    PYTHON_SYMBOL_BYTES = 24,
    PYTHON_R_MAP = 8,
    PYTHON_L_LD = 16,
    PYTHON_L_NEXT = 24,
};

// The GNU hashes of _PyRuntime, and then of a symbol that came with each of 3.12, 3.11, 3.10 and 3.9:
// PyType_FromMetaclass, Py_Version, Py_NewRef and PyCMethod_New.
PYTHON_TABLE static const __u32 python_symbols[8] = {0x88b5a111, 0x67236a20, 0x433d953, 0x5252bc34,
                                                     0xceefe27b};
enum { PYTHON_SYMBOLS = 5 };

PYTHON_INLINE __u32 python_wanted_hash(const struct SepiaPythonWalk* walk) {
    return python_symbols[walk->wanted % 8];
}

PYTHON_INLINE __u64 python_check_of(const struct SepiaPythonWalk* walk) {
    __u64 check = walk->image;
    for (int index = 1; index < PYTHON_PROCESS_WORDS; ++index)
        check = python_mix(check, walk->process.words[index]);
    return check;
}

PYTHON_INLINE int python_remember(struct SepiaPythonWalk* walk) {
    union SepiaPythonProcess* kept = python_place_of_image(walk);
    walk->process.is.check = python_check_of(walk);
    if (kept) *kept = walk->process;
    return walk->process.is.runtime != 0 ? PYTHON_FOUND : PYTHON_DONE;
}

PYTHON_INLINE int python_retry_soon(struct SepiaPythonWalk* walk, int next) {
    const __u64 soon = walk->now + walk->process.is.patience;
    if (walk->process.is.restart_at > soon) walk->process.is.restart_at = soon;
    walk->process.is.runtime = 0;
    return next;
}

PYTHON_INLINE int python_recall(struct SepiaPythonWalk* walk) {
    walk->is_doubtful = walk->file_hash = 0;
    const union SepiaPythonProcess* kept = python_place_of_image(walk);
    if (!kept) return PYTHON_DONE;
    walk->process = *kept;
    __asm__ volatile("" ::: "memory");  // It is the copy that must be checked.
    walk->objects = 0;
    if (walk->process.is.check == python_check_of(walk)) {
        if (walk->process.is.runtime != 0) return PYTHON_FOUND;
        if (walk->now < walk->process.is.restart_at)
            return walk->process.is.last_object != 0 ? PYTHON_NEXT_OBJECT : PYTHON_DONE;
        if (walk->process.is.patience < PYTHON_MOST_PATIENCE) walk->process.is.patience *= 2;
    } else {
        walk->process.is.patience = PYTHON_LEAST_PATIENCE;
    }
    walk->process.is.runtime = walk->process.is.last_object = 0;
    walk->process.is.restart_at = walk->now + PYTHON_RESTART_NANOSECONDS;
    walk->cursor = python_program_headers(walk);
    walk->count = walk->dynamic = 0;
    walk->load_bias = ~0ULL;
    return PYTHON_READ_PROGRAM_HEADER;
}

PYTHON_INLINE int python_read_program_header(struct SepiaPythonWalk* walk) {
    if (walk->cursor == 0) return PYTHON_DONE;  // An exec is under way.
    if (walk->count == PYTHON_MOST_HEADERS) return PYTHON_REMEMBER;
    if (!python_load(walk, walk->cursor + walk->count++ * PYTHON_PROGRAM_HEADER_BYTES, 24))
        return python_retry_soon(walk, PYTHON_REMEMBER);
    if ((__u32)walk->words[0] == PYTHON_PT_PHDR) walk->load_bias = walk->cursor - walk->words[2];
    if ((__u32)walk->words[0] == PYTHON_PT_DYNAMIC) walk->dynamic = walk->words[2];
    if (walk->dynamic == 0 || walk->load_bias == ~0ULL) return PYTHON_READ_PROGRAM_HEADER;
    walk->dynamic += walk->load_bias;
    walk->count = 0;
    return PYTHON_READ_DYNAMIC;
}

// `debug` is the loader's r_debug. Until the loader has begun, nothing is worth remembering.
PYTHON_INLINE int python_open_list(struct SepiaPythonWalk* walk, __u64 debug) {
    const __u64 head = debug + PYTHON_R_MAP - PYTHON_L_NEXT;  // As if it were an object before the first.
    if (debug == 0 || !python_load(walk, head, PYTHON_L_NEXT + 8) || python_field(walk, PYTHON_L_NEXT) == 0)
        return PYTHON_DONE;
    walk->process.is.last_object = head;
    walk->process.is.its_dynamic = python_field(walk, PYTHON_L_LD);
    return PYTHON_NEXT_OBJECT;
}

// First the program's, for the loader's list, and then that of each object in the list, for its tables.
PYTHON_INLINE int python_read_dynamic(struct SepiaPythonWalk* walk) {
    const int is_listed = walk->process.is.last_object != 0;
    const int afterwards = is_listed ? PYTHON_NEXT_OBJECT : PYTHON_REMEMBER;
    __u64 bytes = (PYTHON_PAGE - walk->dynamic % PYTHON_PAGE + 15) & ~15ULL;
    if (bytes > sizeof walk->words) bytes = sizeof walk->words;
    if (walk->count++ == PYTHON_MOST_DYNAMIC_READS) return afterwards;
    if (!python_load(walk, walk->dynamic, bytes)) return python_retry_soon(walk, afterwards);
    walk->dynamic += bytes;
    for (__u64 index = 0; index < PYTHON_WORDS && index * 8 < bytes; index += 2) {
        const __u64 tag = walk->words[index];
        const __u64 value = walk->words[index + 1];
        if (tag == 0) {
            walk->wanted = 0;
            return is_listed && walk->hash_table != 0 ? PYTHON_START_LOOKUP : afterwards;
        }
        if (tag == PYTHON_DT_DEBUG && !is_listed) return python_open_list(walk, value);
        if (tag == PYTHON_DT_GNU_HASH) walk->hash_table = value;
        if (tag == PYTHON_DT_SYMTAB) walk->symbol_table = value;
    }
    return PYTHON_READ_DYNAMIC;
}

PYTHON_INLINE int python_next_object(struct SepiaPythonWalk* walk) {
    const int finished = walk->objects == 0 ? PYTHON_DONE : PYTHON_REMEMBER;
    if (walk->objects++ == PYTHON_OBJECTS_IN_A_WALK) return PYTHON_REMEMBER;
    if (!python_load(walk, walk->process.is.last_object, PYTHON_L_NEXT + 8) ||
        python_field(walk, PYTHON_L_LD) != walk->process.is.its_dynamic)
        return python_retry_soon(walk, PYTHON_REMEMBER);
    const __u64 object = python_field(walk, PYTHON_L_NEXT);
    if (object == 0) return finished;
    if (!python_load(walk, object, PYTHON_L_NEXT)) return python_retry_soon(walk, PYTHON_REMEMBER);
    walk->process.is.last_object = object;
    walk->load_bias = walk->words[0];
    walk->dynamic = walk->process.is.its_dynamic = python_field(walk, PYTHON_L_LD);
    walk->count = walk->hash_table = walk->symbol_table = 0;
    return PYTHON_READ_DYNAMIC;
}

// glibc relocates the addresses in a dynamic section, and musl does not.
PYTHON_INLINE __u64 python_relocated(const struct SepiaPythonWalk* walk, __u64 address) {
    return address < walk->load_bias ? address + walk->load_bias : address;
}

PYTHON_INLINE int python_take_version(struct SepiaPythonWalk* walk, __u64 version) {
    const int is_known = version >= PYTHON_OLDEST && version <= PYTHON_NEWEST;
    walk->process.is.version = is_known ? version : 0;
    walk->count = 0;
    return is_known ? PYTHON_READ_LAYOUT : PYTHON_REMEMBER;
}

PYTHON_INLINE int python_lacks_symbol(struct SepiaPythonWalk* walk) {
    if (walk->wanted == 0) return PYTHON_NEXT_OBJECT;
    return ++walk->wanted == PYTHON_SYMBOLS ? python_take_version(walk, 0) : PYTHON_START_LOOKUP;
}

PYTHON_INLINE int python_start_lookup(struct SepiaPythonWalk* walk) {
    const __u64 table = python_relocated(walk, walk->hash_table);
    if (!python_load(walk, table, 16)) return python_retry_soon(walk, PYTHON_NEXT_OBJECT);
    const __u64 bucket_count = (__u32)walk->words[0];
    const __u64 first_symbol = walk->words[0] >> 32;
    const __u64 buckets = table + 16 + 8 * (__u64)(__u32)walk->words[1];
    if (bucket_count == 0) return python_lacks_symbol(walk);
    if (!python_load(walk, buckets + python_wanted_hash(walk) % bucket_count * 4, 4))
        return python_retry_soon(walk, PYTHON_NEXT_OBJECT);
    walk->symbol = (__u32)walk->words[0];
    if (walk->symbol == 0) return python_lacks_symbol(walk);
    walk->cursor = buckets + 4 * (bucket_count - first_symbol);
    walk->count = 0;
    return PYTHON_FOLLOW_CHAIN;
}

// Names are not compared, as their pages are seldom in memory. A chance match of 31 bits leads to no thread.
PYTHON_INLINE int python_follow_chain(struct SepiaPythonWalk* walk) {
    if (!python_load(walk, walk->cursor + 4 * walk->symbol, 4))
        return python_retry_soon(walk, PYTHON_NEXT_OBJECT);
    const __u32 hash = (__u32)walk->words[0];
    if ((hash ^ python_wanted_hash(walk)) > 1) {
        ++walk->symbol;
        return (hash & 1) != 0 || ++walk->count == PYTHON_LONGEST_CHAIN ? python_lacks_symbol(walk)
                                                                        : PYTHON_FOLLOW_CHAIN;
    }
    if (walk->wanted != 0) return python_take_version(walk, 13 - walk->wanted);

    const __u64 symbol = python_relocated(walk, walk->symbol_table) + walk->symbol * PYTHON_SYMBOL_BYTES;
    if (!python_load(walk, symbol, 16)) return python_retry_soon(walk, PYTHON_NEXT_OBJECT);
    walk->process.is.runtime = walk->load_bias + walk->words[1];
    if (!python_load(walk, walk->process.is.runtime, 16)) return python_retry_soon(walk, PYTHON_NEXT_OBJECT);
    walk->wanted = 1;
    if (walk->words[0] != PYTHON_COOKIE) return PYTHON_START_LOOKUP;
    const __u64 version = walk->words[1];
    const int is_settled = version >> 24 == 3 && (version & 0xff) >= PYTHON_FIRST_CANDIDATE;
    return python_take_version(walk, is_settled ? version >> 16 & 0xff : 0);
}

// One field at a time.
PYTHON_INLINE int python_read_layout(struct SepiaPythonWalk* walk) {
    __u64 field = walk->count++;
    PYTHON_OPAQUE(field);
    if (field >= PYTHON_FIELDS) return PYTHON_REMEMBER;
    __u64 value = python_layouts[(walk->process.is.version - PYTHON_OLDEST) % 8][field];
    if ((value & PYTHON_ASK) != 0) {
        if (!python_load(walk, walk->process.is.runtime + 8 * (value - PYTHON_ASK), 8))
            return python_retry_soon(walk, PYTHON_REMEMBER);
        value = walk->words[0];
    }
    if (value > (field <= PYTHON_FIRST_THREAD ? 0xffff : sizeof walk->words - 8))
        return python_take_version(walk, 0);
    walk->process.is.layout[field] = (__u16)value;
    return PYTHON_READ_LAYOUT;
}
