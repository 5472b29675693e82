// SPDX-License-Identifier: GPL-2.0 OR MIT
// What the walker of CPython's frames writes: a row of items, which the collector names. C, C++ and BPF.
#pragma once

#include <linux/types.h>

enum {
    SEPIA_PYTHON_MOST_BYTES = 64 << 10,  // Of one walk's items.
    SEPIA_PYTHON_LONGEST_TEXT = 1024,    // In one item.
    SEPIA_PYTHON_LONGEST_LINES = 32 << 10,
    // Code that is in use is described again after 2 to this power of nanoseconds. So a description that was
    // lost is made up for, and the collector can forget those that it has not heard of for longer.
    SEPIA_PYTHON_REPEAT_SHIFT = 31,
};

enum SepiaPythonItemKind {
    // The first item. `number` is 9 for Python 3.9 and so on, or 0 for a version that the walker does not
    // know. `address` is that of _PyRuntime, and `id` is what the ids of code start from.
    SEPIA_PYTHON_START,
    // Innermost first. It runs the code object `id` at `address`, `number` bytes into its instructions.
    SEPIA_PYTHON_FRAME,
    // The frames since the last such item are run by one call of the interpreter's loop. `address` lies in
    // that call's native frame, or is 0 before Python 3.11.
    SEPIA_PYTHON_LOOP,
    SEPIA_PYTHON_FALSE_START,  // The frames so far were left over from another call, and do not count.
    // These describe the code object `id`, in this order. `number` is the size of a character,
    SEPIA_PYTHON_NAME,
    SEPIA_PYTHON_FILE,
    SEPIA_PYTHON_LINES,  // and the table of lines may take any number of items.
    SEPIA_PYTHON_CODE,   // The description is whole. `number` is the first line.
    // The last item, unless the frames made no sense. `number` is 1 where outer frames did not fit.
    SEPIA_PYTHON_END,
};

// Its text follows, padded to a multiple of 8 bytes.
struct SepiaPythonItem {
    __u16 kind;
    __u16 text_bytes;
    __s32 number;
    __u64 id;  // A hash of where a code object is and what it says, so reused memory gives another.
    __u64 address;
};

#define SEPIA_PYTHON_ITEM_BYTES(text_bytes) (sizeof(struct SepiaPythonItem) + (((text_bytes) + 7) & ~7U))
