// SPDX-License-Identifier: GPL-2.0 OR MIT
// Where each version of CPython keeps what the walker reads. tests/python/check_layout.c compares this with a
// version's own headers.
#pragma once

#include <linux/types.h>

// Offsets in bytes, unless they say otherwise.
enum SepiaPythonField {
    PYTHON_FIRST_INTERPRETER,  // In _PyRuntime.
    PYTHON_NEXT_INTERPRETER,
    PYTHON_FIRST_THREAD,
    PYTHON_NEXT_THREAD,
    PYTHON_THREAD_ID,
    PYTHON_THREAD_FRAME,  // In 3.11 and 3.12, that of its innermost _PyCFrame.
    PYTHON_FRAME_CALLER,
    PYTHON_FRAME_CODE,
    PYTHON_FRAME_INSTRUCTION,
    PYTHON_FRAME_OWNER,  // From 3.12.
    PYTHON_CODE_NAME,    // The qualified name, from 3.11.
    PYTHON_CODE_FILE,
    PYTHON_CODE_LINES,
    PYTHON_CODE_FIRST_LINE,
    PYTHON_CODE_HEADER,  // A size, which holds the fields above. From 3.11 the instructions follow.
    PYTHON_OBJECT_TYPE,
    PYTHON_TYPE_FLAGS,
    PYTHON_LENGTH,      // Of a str and of a bytes alike. The hash follows it,
    PYTHON_BYTES_DATA,  // and then these, where a str has its state.
    PYTHON_ASCII_DATA,
    // From 3.14, a free-threaded build gives each thread a copy of the instructions. Else these are 0.
    PYTHON_FRAME_COPY,
    PYTHON_CODE_COPIES,
    PYTHON_FIELDS,
};

enum {
    PYTHON_OLDEST = 9,
    PYTHON_NEWEST = 15,
    // From 3.13, _PyRuntime starts with _Py_DebugOffsets. With this bit, a field's value is the index of its
    // word.
    PYTHON_ASK = 0x8000,
    PYTHON_FIRST_CANDIDATE = 0xc0,  // In a version's last byte. Layouts may change until then.

    PYTHON_PREVIOUS_THREAD = 0,

    PYTHON_OWNED_BY_LOOP = 3,  // This owner or a later one marks the frame that a loop puts on the C stack.
    PYTHON_POINTER_TAGS = 3,
    PYTHON_COPIES_DATA = 8,

    PYTHON_IS_BYTES = 1 << 27,  // In a type's flags.
    PYTHON_IS_STR = 1 << 28,
    // In a str's state, once it is shifted.
    PYTHON_CHARACTER_BYTES = 7,
    PYTHON_IS_COMPACT = 8,
    PYTHON_IS_ASCII = 16,
};

#define PYTHON_COOKIE 0x7970677562656478ULL                     // "xdebugpy"
#define PYTHON_CFRAME_FRAME(version) ((version) == 11 ? 8 : 0)  // The outer one follows it.
#define PYTHON_STATE_SHIFT(has_copies) ((has_copies) ? 8 : 2)
// How much later the characters of a str start if they are not ASCII.
#define PYTHON_WIDE_EXTRA(version) ((version) >= 12 ? 16 : 24)

// BPF has a use of its own for .rodata.
#ifdef __bpf__
#define PYTHON_TABLE __attribute__((section(".rodata.python")))
#else
#define PYTHON_TABLE
#endif

// clang-format off
#define ASK(word) (PYTHON_ASK | (word))
PYTHON_TABLE static const __u16 python_layouts[8][32] = {
    // A row has the interpreter and thread, the frame, the code, other objects, and the copies.
    {32, 0,  8, 8, 176, 24,   24, 32, 104,  0,   112, 104, 120, 40, 128,   8, 168, 16, 32, 48},  // 3.9
    {32, 0,  8, 8, 176, 24,   24, 32,  96,  0,   112, 104, 120, 40, 128,   8, 168, 16, 32, 48},  // 3.10
    {40, 0, 16, 8, 152, 56,   48, 32,  56,  0,   128, 112, 136, 72, 184,   8, 168, 16, 32, 48},  // 3.11
    {40, 0, 72, 8, 136, 56,    8,  0,  56, 70,   128, 112, 136, 68, 192,   8, 168, 16, 32, 40},  // 3.12
    {ASK(5), ASK(8), ASK(9), ASK(21), ASK(24), ASK(23),   ASK(29), ASK(30), ASK(31), ASK(33),    // 3.13
     ASK(37), ASK(35), ASK(38), ASK(39), ASK(43),   ASK(45), ASK(49), ASK(65), ASK(66), ASK(70)},
    {ASK(5), ASK(8), ASK(9), ASK(24), ASK(27), ASK(26),   ASK(32), ASK(33), ASK(34), ASK(36),    // 3.14
     ASK(42), ASK(40), ASK(43), ASK(44), ASK(48),   ASK(51), ASK(55), ASK(75), ASK(76), ASK(80),   ASK(38), ASK(49)},
    {ASK(5), ASK(8), ASK(9), ASK(24), ASK(30), ASK(26),   ASK(40), ASK(41), ASK(42), ASK(44),    // 3.15
     ASK(50), ASK(48), ASK(51), ASK(52), ASK(56),   ASK(59), ASK(63), ASK(87), ASK(88), ASK(92),   ASK(46), ASK(57)},
};
#undef ASK
// clang-format on
