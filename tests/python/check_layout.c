// Compiled against one CPython's own headers, this prints where runtime/python/layouts.h differs from them.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "runtime/python/layouts.h"

#define SAME(ours, theirs) ((ours) == (theirs) || printf("%s is not %s\n", #ours, #theirs))
#define OURS(field) python_layouts[PY_MINOR_VERSION - PYTHON_OLDEST][PYTHON_##field]
#define AT(field, type, member) SAME(OURS(field), offsetof(type, member))
#define ASKS(field, member) SAME(OURS(field), PYTHON_ASK | offsetof(_Py_DebugOffsets, member) / 8)

#if PY_MINOR_VERSION >= 14 && defined Py_GIL_DISABLED
#define HAS_COPIES 1
#else
#define HAS_COPIES 0
#endif

static void check_fields(void) {
#if PY_MINOR_VERSION >= 13
    SAME(offsetof(_PyRuntimeState, debug_offsets.version), 8);
    SAME(memcmp(&(__u64){PYTHON_COOKIE}, _Py_Debug_Cookie, 8), 0);
    ASKS(FIRST_INTERPRETER, runtime_state.interpreters_head);
    ASKS(NEXT_INTERPRETER, interpreter_state.next);
    ASKS(FIRST_THREAD, interpreter_state.threads_head);
    ASKS(NEXT_THREAD, thread_state.next);
    ASKS(THREAD_ID, thread_state.thread_id);
    ASKS(THREAD_FRAME, thread_state.current_frame);
    ASKS(FRAME_CALLER, interpreter_frame.previous);
    ASKS(FRAME_CODE, interpreter_frame.executable);
    ASKS(FRAME_INSTRUCTION, interpreter_frame.instr_ptr);
    ASKS(FRAME_OWNER, interpreter_frame.owner);
    ASKS(CODE_NAME, code_object.qualname);
    ASKS(CODE_FILE, code_object.filename);
    ASKS(CODE_LINES, code_object.linetable);
    ASKS(CODE_FIRST_LINE, code_object.firstlineno);
    ASKS(CODE_HEADER, code_object.co_code_adaptive);
    ASKS(OBJECT_TYPE, pyobject.ob_type);
    ASKS(TYPE_FLAGS, type_object.tp_flags);
    ASKS(LENGTH, bytes_object.ob_size);
    ASKS(BYTES_DATA, bytes_object.ob_sval);
    ASKS(ASCII_DATA, unicode_object.asciiobject_size);
#else
    AT(FIRST_INTERPRETER, _PyRuntimeState, interpreters.head);
    AT(NEXT_INTERPRETER, PyInterpreterState, next);
    AT(NEXT_THREAD, PyThreadState, next);
    AT(THREAD_ID, PyThreadState, thread_id);
    AT(CODE_FILE, PyCodeObject, co_filename);
    AT(CODE_FIRST_LINE, PyCodeObject, co_firstlineno);
    AT(OBJECT_TYPE, PyObject, ob_type);
    AT(TYPE_FLAGS, PyTypeObject, tp_flags);
    AT(LENGTH, PyVarObject, ob_size);
    AT(BYTES_DATA, PyBytesObject, ob_sval);
    SAME(OURS(ASCII_DATA), sizeof(PyASCIIObject));
#endif
}

static void check_frames(void) {
#if PY_MINOR_VERSION <= 10
    AT(FIRST_THREAD, PyInterpreterState, tstate_head);
    AT(THREAD_FRAME, PyThreadState, frame);
    AT(FRAME_CALLER, PyFrameObject, f_back);
    AT(FRAME_CODE, PyFrameObject, f_code);
    AT(FRAME_INSTRUCTION, PyFrameObject, f_lasti);
    AT(CODE_NAME, PyCodeObject, co_name);
    SAME(OURS(CODE_HEADER), OURS(CODE_LINES) + 8);
#elif PY_MINOR_VERSION <= 12
    AT(FIRST_THREAD, PyInterpreterState, threads.head);
    AT(THREAD_FRAME, PyThreadState, cframe);
    AT(FRAME_CALLER, _PyInterpreterFrame, previous);
    AT(FRAME_CODE, _PyInterpreterFrame, f_code);
    AT(FRAME_INSTRUCTION, _PyInterpreterFrame, prev_instr);
    SAME(PYTHON_CFRAME_FRAME(PY_MINOR_VERSION), offsetof(_PyCFrame, current_frame));
    SAME(PYTHON_CFRAME_FRAME(PY_MINOR_VERSION) + 8, offsetof(_PyCFrame, previous));
    AT(CODE_NAME, PyCodeObject, co_qualname);
    AT(CODE_HEADER, PyCodeObject, co_code_adaptive);
#endif

#if PY_MINOR_VERSION == 9
    AT(CODE_LINES, PyCodeObject, co_lnotab);
#elif PY_MINOR_VERSION <= 12
    AT(CODE_LINES, PyCodeObject, co_linetable);
#endif

#if PY_MINOR_VERSION == 12
    AT(FRAME_OWNER, _PyInterpreterFrame, owner);
#endif

#if PY_MINOR_VERSION >= 14
    SAME((int)PYTHON_OWNED_BY_LOOP, FRAME_OWNED_BY_INTERPRETER);
    SAME(Py_TAG_BITS & ~PYTHON_POINTER_TAGS, 0);
    ASKS(FRAME_COPY, interpreter_frame.tlbc_index);
    ASKS(CODE_COPIES, code_object.co_tlbc);
#elif PY_MINOR_VERSION >= 12
    SAME((int)PYTHON_OWNED_BY_LOOP, FRAME_OWNED_BY_CSTACK);
#endif
#if HAS_COPIES
    SAME(PYTHON_COPIES_DATA, offsetof(_PyCodeArray, entries));
#endif
}

static void check_texts(void) {
    const PyASCIIObject text = {.state = {.kind = 4, .compact = 1, .ascii = 1}};
    __u32 state = 0;
    memcpy(&state, &text.state, sizeof state);
    SAME(state >> PYTHON_STATE_SHIFT(HAS_COPIES), 4 | PYTHON_IS_COMPACT | PYTHON_IS_ASCII);
    SAME(offsetof(PyASCIIObject, length), offsetof(PyVarObject, ob_size));
    SAME(offsetof(PyASCIIObject, hash), offsetof(PyASCIIObject, length) + 8);
    SAME(offsetof(PyASCIIObject, state), offsetof(PyBytesObject, ob_sval));
    SAME(PYTHON_WIDE_EXTRA(PY_MINOR_VERSION), sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject));
    SAME(PYTHON_IS_STR, Py_TPFLAGS_UNICODE_SUBCLASS);
    SAME(PYTHON_IS_BYTES, Py_TPFLAGS_BYTES_SUBCLASS);
}

int main(void) {
    SAME(PYTHON_PREVIOUS_THREAD, offsetof(PyThreadState, prev));
    check_fields();
    check_frames();
    check_texts();
    printf("checked 3.%d\n", PY_MINOR_VERSION);
    return 0;
}
