// SPDX-License-Identifier: GPL-2.0 OR MIT
// The walker of CPython's frames. A host includes this, defines what walk.h asks for, and takes steps until
// `step` is PYTHON_DONE. The thread must not run meanwhile.
#pragma once

#include "runtime/python/code.h"
#include "runtime/python/finder.h"
#include "runtime/python/frames.h"

// More than any walk takes, since each list and text has a bound of its own.
enum { PYTHON_MOST_STEPS = 1 << 16 };

PYTHON_INLINE int python_take_step(struct SepiaPythonWalk* walk) {
    switch (walk->step) {
        case PYTHON_RECALL:
            return python_recall(walk);
        case PYTHON_READ_PROGRAM_HEADER:
            return python_read_program_header(walk);
        case PYTHON_READ_DYNAMIC:
            return python_read_dynamic(walk);
        case PYTHON_NEXT_OBJECT:
            return python_next_object(walk);
        case PYTHON_START_LOOKUP:
            return python_start_lookup(walk);
        case PYTHON_FOLLOW_CHAIN:
            return python_follow_chain(walk);
        case PYTHON_READ_LAYOUT:
            return python_read_layout(walk);
        case PYTHON_REMEMBER:
            return python_remember(walk);
        case PYTHON_FOUND:
            return python_found(walk);
        case PYTHON_READ_INTERPRETER:
            return python_read_interpreter(walk);
        case PYTHON_TRY_HINT:
            return python_try_hint(walk);
        case PYTHON_READ_THREAD:
            return python_read_thread(walk);
        case PYTHON_READ_CFRAME:
            return python_read_cframe(walk);
        case PYTHON_OPEN_TEXT:
            return python_open_text(walk);
        case PYTHON_SEND_TEXT:
            return python_send_text(walk);
        default:
            return (int)walk->step;
    }
}

PYTHON_INLINE int python_next_step(struct SepiaPythonWalk* walk) {
    // A step costs a BPF program several calls, so those of one frame are taken together.
    int next = python_take_step(walk);
    if (walk->step == PYTHON_READ_FRAME) next = python_read_frame(walk);
    if (next == PYTHON_READ_CODE) next = python_read_code(walk);
    if (next == PYTHON_SEND_FRAME) next = python_send_frame(walk);
    if (next == PYTHON_LEAVE_FRAME) next = python_leave_frame(walk);
    return next == PYTHON_DONE && walk->is_doubtful ? python_skip_loop(walk) : next;
}
