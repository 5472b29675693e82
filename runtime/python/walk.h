// SPDX-License-Identifier: GPL-2.0 OR MIT
// The state of a walk through one thread's Python frames, and what the walk needs of whoever runs it: a BPF
// program, a signal handler in the target, or the collector. It goes in short steps, with all its state here,
// so that BPF's verifier has to follow just one. It trusts nothing that it reads.
#pragma once

#include "runtime/python/items.h"
#include "runtime/python/layouts.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))
// Makes the compiler forget what it knows of a value, so that it keeps a check which the verifier needs.
#define PYTHON_OPAQUE(value) __asm__ volatile("" : "+r"(value))

enum { PYTHON_WORDS = 32, PYTHON_PAGE = 4096, PYTHON_PROCESS_WORDS = 13 };

enum SepiaPythonStep {
    PYTHON_DONE,
    // finder.h
    PYTHON_RECALL,
    PYTHON_READ_PROGRAM_HEADER,
    PYTHON_READ_DYNAMIC,
    PYTHON_NEXT_OBJECT,
    PYTHON_START_LOOKUP,
    PYTHON_FOLLOW_CHAIN,
    PYTHON_READ_LAYOUT,
    PYTHON_REMEMBER,
    // frames.h
    PYTHON_FOUND,
    PYTHON_READ_INTERPRETER,
    PYTHON_TRY_HINT,
    PYTHON_READ_THREAD,
    // From here on it reads only what the thread itself keeps alive.
    PYTHON_READ_CFRAME,
    PYTHON_READ_FRAME,
    PYTHON_LEAVE_FRAME,
    // code.h
    PYTHON_READ_CODE,

    PYTHON_SEND_FRAME,
    PYTHON_OPEN_TEXT,
    PYTHON_SEND_TEXT,
};

// What is known of a program, and of its forks. Walks share it with no lock, and `check` shows a torn one.
union SepiaPythonProcess {
    struct {
        __u64 check;
        __u64 runtime;      // The address of _PyRuntime, or 0.
        __u64 last_object;  // The last of the loader's list that was searched for it,
        __u64 its_dynamic;  // what shows that it has not been unloaded,
        __u64 restart_at;   // and when the search starts afresh.
        __u64 version;      // As in SEPIA_PYTHON_START.
        __u64 patience;     // How long it waits after a page that was not in memory.
        __u16 layout[24];
    } is;
    __u64 words[PYTHON_PROCESS_WORDS];
};

struct SepiaPythonWalk {
    // The host sets these, and `step` to PYTHON_RECALL.
    __u64 host;   // Its own.
    __u64 image;  // Changes at an exec.
    __u64 now;    // In nanoseconds.
    __u64 salt;   // Changing it has all code described again.
    __u64 room;   // For items.
    __u64 step;

    union SepiaPythonProcess process;
    __u64 words[PYTHON_WORDS];  // What was read last.
    __u64 cursor;
    __u64 count;

    // Of the search.
    __u64 objects;
    __u64 load_bias;
    __u64 dynamic;
    __u64 hash_table;
    __u64 symbol_table;
    __u64 wanted;  // Which symbol.
    __u64 symbol;

    __u64 next_interpreter;
    __u64 first_thread;  // Where the search goes on if the hint is wrong; else 0.
    __u64 frames;
    __u64 frame;
    __u64 caller;
    __u64 is_doubtful;  // The innermost loop has yet to show that it has begun.
    __u64 cframe;       // Of Python 3.11 and 3.12, where `outer_frame` is the first that another loop runs.
    __u64 outer_cframe;
    __u64 outer_frame;
    __u64 instruction;
    __u64 copy;

    __u64 code;
    __u64 texts[4];   // The addresses of its name, its file and its lines.
    __u64 file_hash;  // 0 until this walk has read that file's name.
    __u64 first_line;
    __u64 copies;
    __u64 header_id;  // Stands in for `id` where the texts cannot be read.
    __u64 id;
    __u64 text_bytes;
    __u64 character_bytes;
};

// The host defines these.
PYTHON_INLINE int python_read(struct SepiaPythonWalk* walk, void* to, __u64 address,
                              __u64 bytes);                                // All or none.
PYTHON_INLINE __u64 python_program_headers(struct SepiaPythonWalk* walk);  // AT_PHDR
PYTHON_INLINE int python_is_sampled_thread(struct SepiaPythonWalk* walk, __u64 pthread);
// Zero at first, and kept between walks. Other images, ids and threads may have the same places.
PYTHON_INLINE union SepiaPythonProcess* python_place_of_image(struct SepiaPythonWalk* walk);
PYTHON_INLINE __u64* python_place_of_id(struct SepiaPythonWalk* walk);
PYTHON_INLINE __u64* python_place_of_thread(struct SepiaPythonWalk* walk);
// Where the next item goes, or null. It counts once it is kept.
PYTHON_INLINE struct SepiaPythonItem* python_next_item(struct SepiaPythonWalk* walk, __u64 bytes);
PYTHON_INLINE void python_keep_item(struct SepiaPythonWalk* walk, __u64 bytes);

#define PYTHON_OFFSET(field) ((__u64)walk->process.is.layout[PYTHON_##field])

PYTHON_INLINE __u64 python_mix(__u64 hash, __u64 word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

PYTHON_INLINE int python_load(struct SepiaPythonWalk* walk, __u64 address, __u64 bytes) {
    PYTHON_OPAQUE(bytes);
    return bytes <= sizeof walk->words && python_read(walk, walk->words, address, bytes);
}

// Of an object, as far as the later of two fields.
PYTHON_INLINE int python_load_fields(struct SepiaPythonWalk* walk, __u64 address, __u64 one, __u64 other) {
    return python_load(walk, address, ((one > other ? one : other) | 7) + 1);
}

// Of what was loaded. A field that is shorter than a word is in the low bits.
PYTHON_INLINE __u64 python_field(const struct SepiaPythonWalk* walk, __u64 offset) {
    __u64 index = offset / 8;
    PYTHON_OPAQUE(index);
    return walk->words[index % PYTHON_WORDS] >> offset % 8 * 8;
}

// With no text, or with `text_bytes` from `text`.
PYTHON_INLINE int python_send(struct SepiaPythonWalk* walk, struct SepiaPythonItem head, __u64 text) {
    __u64 text_bytes = head.text_bytes;
    if (text != 0) PYTHON_OPAQUE(text_bytes);
    if (text_bytes > SEPIA_PYTHON_LONGEST_TEXT) return 0;
    const __u64 bytes = SEPIA_PYTHON_ITEM_BYTES(text_bytes);
    struct SepiaPythonItem* item = python_next_item(walk, bytes);
    if (!item || bytes > walk->room || (text != 0 && !python_read(walk, item + 1, text, text_bytes)))
        return 0;
    *item = head;
    walk->room -= bytes;
    python_keep_item(walk, bytes);
    return 1;
}

PYTHON_INLINE int python_say(struct SepiaPythonWalk* walk, __u16 kind, __u64 number, __u64 id,
                             __u64 address) {
    const struct SepiaPythonItem head = {kind, 0, (__s32)number, id, address};
    return python_send(walk, head, 0);
}
