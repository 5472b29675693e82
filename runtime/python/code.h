// SPDX-License-Identifier: GPL-2.0 OR MIT
// Tells a frame's code object apart from all others, and describes it unless that was done lately. By the
// time that the collector could look, the object or its process may be gone. Each function is one step, and
// returns the next.
#pragma once

#include "runtime/python/walk.h"

enum {
    PYTHON_TEXTS = 3,
    PYTHON_HASHED_BYTES = 32,  // At the end of a text.
    // As much as most names and files take, with their objects' heads. Each further read costs more than a
    // few bytes too many.
    PYTHON_USUAL_NAME = 96,
    PYTHON_USUAL_FILE = 192,
    PYTHON_ROOM_KEPT_FOR_FRAMES = 16 << 10,
};

// Loads at least the head of a str or a bytes, and points `cursor` at its text.
PYTHON_INLINE int python_find_text(struct SepiaPythonWalk* walk, __u64 object, int is_str, __u64 bytes) {
    if (!python_load(walk, object, bytes)) return 0;
    walk->character_bytes = 1;
    walk->cursor = object + PYTHON_OFFSET(BYTES_DATA);
    if (is_str) {
        const __u64 state = python_field(walk, PYTHON_OFFSET(BYTES_DATA)) >>
                            PYTHON_STATE_SHIFT(PYTHON_OFFSET(CODE_COPIES) != 0);
        if ((state & PYTHON_IS_COMPACT) == 0) return 0;
        walk->character_bytes = state & PYTHON_CHARACTER_BYTES;
        walk->cursor = object + PYTHON_OFFSET(ASCII_DATA);
        if ((state & PYTHON_IS_ASCII) == 0) walk->cursor += PYTHON_WIDE_EXTRA(walk->process.is.version);
    }
    walk->text_bytes = python_field(walk, PYTHON_OFFSET(LENGTH)) * walk->character_bytes;
    return 1;
}

// Of a str's length, its own hash and its last words, which for a short one reach into its head. 0 where it
// cannot be read.
PYTHON_INLINE __u64 python_hash_of(struct SepiaPythonWalk* walk, __u64 object, __u64 usual_bytes) {
    const int is_near_end = object % PYTHON_PAGE + usual_bytes > PYTHON_PAGE;
    const __u64 loaded = is_near_end ? PYTHON_OFFSET(ASCII_DATA) : usual_bytes;
    if (!python_find_text(walk, object, 1, loaded)) return 0;
    __u64 hash = python_mix(walk->text_bytes, python_field(walk, PYTHON_OFFSET(LENGTH) + 8));
    const __u64 end = walk->cursor + walk->text_bytes - object;
    __u64 start = (end | 7) + 1 - PYTHON_HASHED_BYTES;
    if (start + PYTHON_HASHED_BYTES > loaded) {
        if (!python_load(walk, object + start, PYTHON_HASHED_BYTES)) return 0;
        start = 0;
    }
    for (int offset = 0; offset < PYTHON_HASHED_BYTES - 8; offset += 8)
        hash = python_mix(hash, python_field(walk, start + offset));
    const __u64 last = python_field(walk, start + PYTHON_HASHED_BYTES - 8);
    return python_mix(hash, last & ((1ULL << end % 8 * 8) - 1)) | 1;
}

// Python's allocator gives new code the very addresses of what was just freed, so those alone would not do.
PYTHON_INLINE int python_read_code(struct SepiaPythonWalk* walk) {
    if (!python_load(walk, walk->code, PYTHON_OFFSET(CODE_HEADER))) return PYTHON_DONE;
    const __u64 file = python_field(walk, PYTHON_OFFSET(CODE_FILE));
    if (file != walk->texts[1]) walk->file_hash = 0;
    walk->texts[0] = python_field(walk, PYTHON_OFFSET(CODE_NAME));
    walk->texts[1] = file;
    walk->texts[2] = python_field(walk, PYTHON_OFFSET(CODE_LINES));
    walk->first_line = (__u32)python_field(walk, PYTHON_OFFSET(CODE_FIRST_LINE));
    walk->copies = python_field(walk, PYTHON_OFFSET(CODE_COPIES));
    __u64 id = python_mix(python_mix(walk->image, walk->code), walk->first_line);
    id = python_mix(id, python_field(walk, PYTHON_OFFSET(LENGTH)));
    for (int index = 0; index < PYTHON_TEXTS; ++index) id = python_mix(id, walk->texts[index]);
    walk->id = walk->header_id = id;

    // A text may be out of reach, in a page that is swapped out, say. The collector will then try.
    if (walk->file_hash == 0) walk->file_hash = python_hash_of(walk, file, PYTHON_USUAL_FILE);
    const __u64 name_hash = python_hash_of(walk, walk->texts[0], PYTHON_USUAL_NAME);
    if (name_hash != 0 && walk->file_hash != 0)
        walk->id = python_mix(python_mix(id, name_hash), walk->file_hash);
    return PYTHON_SEND_FRAME;
}

// The id has a part in the time, so that not all code is due at once.
PYTHON_INLINE __u64 python_mark_of_id(const struct SepiaPythonWalk* walk) {
    return walk->id + walk->salt + ((walk->now + (walk->id >> 32)) >> SEPIA_PYTHON_REPEAT_SHIFT);
}

PYTHON_INLINE int python_send_frame(struct SepiaPythonWalk* walk) {
    __u64 instructions = walk->code + PYTHON_OFFSET(CODE_HEADER);
    if (walk->copy != 0) {
        if (!python_load(walk, walk->copies + PYTHON_COPIES_DATA + 8 * walk->copy, 8)) return PYTHON_DONE;
        instructions = walk->words[0];
    }
    const __u64 version = walk->process.is.version;
    const __u64 offset =
        version >= 11 ? walk->instruction - instructions : walk->instruction * (version == 10 ? 2 : 1);
    if (!python_say(walk, SEPIA_PYTHON_FRAME, offset, walk->id, walk->code)) return PYTHON_DONE;
    const __u64* mark = python_place_of_id(walk);
    walk->count = 0;
    return mark && *mark != python_mark_of_id(walk) && walk->id != walk->header_id ? PYTHON_OPEN_TEXT
                                                                                   : PYTHON_LEAVE_FRAME;
}

// Texts of the right types at all three places show that it is a code object, and of the layout that we take.
PYTHON_INLINE int python_open_text(struct SepiaPythonWalk* walk) {
    if (walk->count == PYTHON_TEXTS) {
        __u64* mark = python_place_of_id(walk);
        if (python_say(walk, SEPIA_PYTHON_CODE, walk->first_line, walk->id, walk->code) && mark)
            *mark = python_mark_of_id(walk);
        return PYTHON_LEAVE_FRAME;
    }
    const int is_str = walk->count != 2;
    if (!python_find_text(walk, walk->texts[walk->count % 4], is_str,
                          PYTHON_OFFSET(BYTES_DATA) + (is_str ? 4 : 0)) ||
        !python_load(walk, python_field(walk, PYTHON_OFFSET(OBJECT_TYPE)) + PYTHON_OFFSET(TYPE_FLAGS), 8) ||
        (walk->words[0] & (PYTHON_IS_STR | PYTHON_IS_BYTES)) != (is_str ? PYTHON_IS_STR : PYTHON_IS_BYTES))
        return PYTHON_LEAVE_FRAME;
    const __u64 most = is_str ? SEPIA_PYTHON_LONGEST_TEXT : SEPIA_PYTHON_LONGEST_LINES;
    if (walk->text_bytes > most) walk->text_bytes = most;
    return walk->room < walk->text_bytes + PYTHON_ROOM_KEPT_FOR_FRAMES ? PYTHON_LEAVE_FRAME
                                                                       : PYTHON_SEND_TEXT;
}

PYTHON_INLINE int python_send_text(struct SepiaPythonWalk* walk) {
    const __u64 most = SEPIA_PYTHON_LONGEST_TEXT;
    const __u64 bytes = walk->text_bytes < most ? walk->text_bytes : most;
    const struct SepiaPythonItem head = {(__u16)(SEPIA_PYTHON_NAME + walk->count), (__u16)bytes,
                                         (__s32)walk->character_bytes, walk->id, walk->code};
    if (walk->cursor == 0 || !python_send(walk, head, walk->cursor)) return PYTHON_LEAVE_FRAME;
    walk->cursor += bytes;
    walk->text_bytes -= bytes;
    if (walk->text_bytes != 0) return PYTHON_SEND_TEXT;
    ++walk->count;
    return PYTHON_OPEN_TEXT;
}
