// The ids of a result's rows, and the enumerations that its writers and readers share.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sepia::result {

using EventId = uint32_t;
using ProcessId = uint32_t;
using ThreadId = uint32_t;
using ModuleId = uint32_t;
using FileId = uint32_t;
using FunctionId = uint32_t;
using SourceFrameId = uint32_t;
using LocationId = uint32_t;
using StackId = uint32_t;
using LabelId = uint32_t;

// Row 0 of the files, the source frames and the labels is blank, and stands for "none".
inline constexpr FileId kNoFile = 0;
inline constexpr SourceFrameId kNoSourceFrame = 0;
inline constexpr LabelId kNoLabel = 0;
inline constexpr ThreadId kEveryThread = UINT32_MAX;

enum class StackMode : uint8_t { full, frame_pointers, none };

enum class ThreadState : uint8_t { running, runnable, blocked };

// What the samples of an event say of memory. See heap.h.
enum class HeapRole : uint8_t {
    none,
    allocated,
    // These two have no stored samples. A reader works them out.
    peak,
    live,
    freed,
    freed_soon,  // The blocks were short-lived.
    left,        // Their process ended.
};

enum class ModuleKind : uint8_t {
    file,     // Its locations hold ELF addresses; file offsets if it could not be read, and has no size.
    vdso,     // ELF addresses.
    kernel,   // Offsets from the module's first symbol, so that a result gives away no kernel address.
    jit,      // One process's anonymous executable memory, by runtime address.
    unknown,  // Runtime addresses that no mapping covers.
    script,   // One source file of Python, Java or JavaScript. Its addresses only tell its places apart.
};

// The best source of function names that was found.
enum class SymbolSource : uint8_t { none, exported_only, full };

// How a stack begins. The first kStackRoots stack ids are these, and have no location.
enum class StackRoot : uint8_t {
    complete,
    kernel_only,  // No user side, as in exec and exit.
    // The rest are truncated, and say why.
    not_collected,     // --stacks none
    copy_too_short,    // The stack is deeper than what the sample carries.
    no_unwind_info,    // Code with neither unwind tables nor a frame pointer.
    no_frame_pointer,  // --stacks fp met a function without one.
    unmapped_code,     // An address in no known mapping.
    below_stack,       // The frame's address is in the red zone, which was not copied.
    bad_unwind_info,   // The tables ask for what cannot be computed, or lead backwards.
    stack_unreadable,  // The kernel could not copy the stack, as when its page is being faulted in.
    other_stack,       // The callers are on another stack, as under sigaltstack.
    too_deep,          // More frames than the unwinder's limit.
    before_trace,      // The calls were made where a processor trace did not see them.
};
inline constexpr StackId kStackRoots = 16;

// Whether `id` is a root in use, or a node of a table with `rows` rows.
constexpr bool is_stack_id(StackId id, size_t rows) {
    return id <= static_cast<StackId>(StackRoot::before_trace) || (id >= kStackRoots && id < rows);
}

constexpr bool is_truncated(StackRoot root) {
    return root >= StackRoot::not_collected;
}

}  // namespace sepia::result
