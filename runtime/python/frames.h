// SPDX-License-Identifier: GPL-2.0 OR MIT
// Finds the sampled thread among CPython's, and follows its frames outwards. Each function is one step, and
// returns the next.
#pragma once

#include "runtime/python/walk.h"

enum { PYTHON_FEW_THREADS = 8, PYTHON_MOST_THREADS = 2048, PYTHON_MOST_FRAMES = 1200 };

PYTHON_INLINE int python_end(struct SepiaPythonWalk* walk, int is_cut) {
    walk->is_doubtful = 0;
    python_say(walk, SEPIA_PYTHON_END, is_cut, 0, 0);
    return PYTHON_DONE;
}

PYTHON_INLINE int python_found(struct SepiaPythonWalk* walk) {
    if (!python_say(walk, SEPIA_PYTHON_START, walk->process.is.version, walk->image,
                    walk->process.is.runtime) ||
        walk->process.is.version == 0)
        return PYTHON_DONE;
    if (!python_load(walk, walk->process.is.runtime + PYTHON_OFFSET(FIRST_INTERPRETER), 8))
        return PYTHON_DONE;
    walk->next_interpreter = walk->words[0];
    walk->count = walk->frames = walk->code = 0;
    return PYTHON_READ_INTERPRETER;
}

// The newest comes first, so a subinterpreter is met before the one that called it.
PYTHON_INLINE int python_read_interpreter(struct SepiaPythonWalk* walk) {
    const __u64 interpreter = walk->next_interpreter;
    if (interpreter == 0) return python_end(walk, 0);  // The thread runs no Python.
    if (++walk->count > PYTHON_MOST_THREADS ||
        !python_load(walk, interpreter + PYTHON_OFFSET(NEXT_INTERPRETER), 8))
        return PYTHON_DONE;
    walk->next_interpreter = walk->words[0];
    if (!python_load(walk, interpreter + PYTHON_OFFSET(FIRST_THREAD), 8)) return PYTHON_DONE;
    walk->cursor = walk->words[0];
    walk->first_thread = 0;
    return walk->count == 1 && walk->next_interpreter == 0 ? PYTHON_TRY_HINT : PYTHON_READ_THREAD;
}

// Where a thread was found far down the list, its state is tried first, as long as that is still in a list.
PYTHON_INLINE int python_try_hint(struct SepiaPythonWalk* walk) {
    const __u64* place = python_place_of_thread(walk);
    const __u64 hint = place ? *place : 0;
    if (hint != 0 && python_load(walk, hint + PYTHON_PREVIOUS_THREAD, 8) && walk->words[0] != 0 &&
        python_load(walk, walk->words[0] + PYTHON_OFFSET(NEXT_THREAD), 8) && walk->words[0] == hint) {
        walk->first_thread = walk->cursor;
        walk->cursor = hint;
    }
    return PYTHON_READ_THREAD;
}

// A state with no frames is passed over: until a new thread runs, its state has its parent's id.
PYTHON_INLINE int python_read_thread(struct SepiaPythonWalk* walk) {
    if (walk->cursor == 0) return PYTHON_READ_INTERPRETER;
    if (++walk->count > PYTHON_MOST_THREADS ||
        !python_load_fields(walk, walk->cursor, PYTHON_OFFSET(THREAD_ID), PYTHON_OFFSET(THREAD_FRAME)))
        return PYTHON_DONE;
    const __u64 state = walk->cursor;
    const int is_hint = walk->first_thread != 0;
    walk->cursor = is_hint ? walk->first_thread : python_field(walk, PYTHON_OFFSET(NEXT_THREAD));
    walk->first_thread = 0;
    walk->frame = walk->cframe = python_field(walk, PYTHON_OFFSET(THREAD_FRAME));
    if (!python_is_sampled_thread(walk, python_field(walk, PYTHON_OFFSET(THREAD_ID))))
        return PYTHON_READ_THREAD;
    const __u64 version = walk->process.is.version;
    const int has_cframes = version == 11 || version == 12;
    if (has_cframes) {
        if (!python_load(walk, walk->cframe + PYTHON_CFRAME_FRAME(version), 16)) return PYTHON_DONE;
        walk->frame = walk->words[0];
    }
    if ((has_cframes ? walk->words[1] : walk->frame) == 0) return PYTHON_READ_THREAD;
    __u64* hint = python_place_of_thread(walk);
    if (hint && !is_hint) *hint = walk->count > PYTHON_FEW_THREADS ? state : 0;
    walk->is_doubtful = has_cframes;
    return has_cframes ? PYTHON_READ_CFRAME : PYTHON_READ_FRAME;
}

// Python 3.11 and 3.12 have one on the C stack for each loop, and a last one that stands for none.
PYTHON_INLINE int python_read_cframe(struct SepiaPythonWalk* walk) {
    const __u64 offset = PYTHON_CFRAME_FRAME(walk->process.is.version);
    if (walk->frame == 0 && !walk->is_doubtful) return python_end(walk, 0);
    const __u64 is_doubtful = walk->is_doubtful;
    walk->is_doubtful = 0;
    if (!python_load(walk, walk->cframe + offset + 8, 8)) return PYTHON_DONE;
    walk->outer_cframe = walk->words[0];
    if (!python_load(walk, walk->outer_cframe + offset, 8)) return PYTHON_DONE;
    walk->outer_frame = walk->words[0];
    walk->is_doubtful = is_doubtful;
    return PYTHON_READ_FRAME;
}

// A loop links its cframe some instructions before it puts a frame there. Frames that do not lead to the
// outer loop's are what an earlier call left on the stack.
PYTHON_INLINE int python_skip_loop(struct SepiaPythonWalk* walk) {
    walk->is_doubtful = walk->code = 0;
    walk->frame = walk->outer_frame;
    walk->cframe = walk->outer_cframe;
    return python_say(walk, SEPIA_PYTHON_FALSE_START, 0, 0, 0) ? PYTHON_READ_CFRAME : PYTHON_DONE;
}

PYTHON_INLINE int python_read_frame(struct SepiaPythonWalk* walk) {
    if (walk->frame == 0) return walk->is_doubtful ? PYTHON_DONE : python_end(walk, 0);
    if (++walk->frames > PYTHON_MOST_FRAMES || walk->room < 3 * sizeof(struct SepiaPythonItem))
        return python_end(walk, 1);
    if (!python_load_fields(walk, walk->frame, PYTHON_OFFSET(FRAME_INSTRUCTION), PYTHON_OFFSET(FRAME_OWNER)))
        return PYTHON_DONE;
    walk->caller = python_field(walk, PYTHON_OFFSET(FRAME_CALLER));
    if (PYTHON_OFFSET(FRAME_OWNER) != 0 &&
        (__u8)python_field(walk, PYTHON_OFFSET(FRAME_OWNER)) >= PYTHON_OWNED_BY_LOOP) {
        if (walk->is_doubtful && walk->caller != walk->outer_frame) return PYTHON_DONE;
        walk->is_doubtful = 0;
        if (!python_say(walk, SEPIA_PYTHON_LOOP, 0, 0, walk->frame)) return PYTHON_DONE;
        walk->frame = walk->caller;
        return PYTHON_READ_FRAME;
    }
    walk->instruction = python_field(walk, PYTHON_OFFSET(FRAME_INSTRUCTION));
    walk->copy = PYTHON_OFFSET(FRAME_COPY) != 0 ? (__u32)python_field(walk, PYTHON_OFFSET(FRAME_COPY)) : 0;
    const __u64 code = python_field(walk, PYTHON_OFFSET(FRAME_CODE)) & ~(__u64)PYTHON_POINTER_TAGS;
    if (code == 0) return PYTHON_DONE;
    if (code == walk->code) return PYTHON_SEND_FRAME;
    walk->code = code;
    return PYTHON_READ_CODE;
}

PYTHON_INLINE int python_leave_frame(struct SepiaPythonWalk* walk) {
    const __u64 version = walk->process.is.version;
    walk->frame = walk->caller;
    if (version >= 12 || (version == 11 && walk->caller != walk->outer_frame)) return PYTHON_READ_FRAME;
    walk->is_doubtful = 0;
    if (!python_say(walk, SEPIA_PYTHON_LOOP, 0, 0, version == 11 ? walk->cframe : 0)) return PYTHON_DONE;
    walk->cframe = walk->outer_cframe;
    return version == 11 ? PYTHON_READ_CFRAME : PYTHON_READ_FRAME;
}
