// How the code that HotSpot and V8 generate for x86-64 uses the stack and the registers.
#pragma once

#include <optional>
#include <string_view>

#include "arch/x86_64/calling_convention.h"

namespace sepia::arch {

// From the frame pointer of HotSpot's interpreter, as in its frame_x86.hpp.
inline constexpr int32_t kJavaSendersStackSlot = -8;
inline constexpr int32_t kJavaMethodSlot = -24;
inline constexpr int32_t kJavaBytecodeSlot = -64;
inline constexpr int32_t kJavaFixedFrameBytes = 72;

// The first holds the caller's stack pointer while a method is entered, and then the present bytecode.
inline constexpr Register kJavaBytecodeRegister = r13;
inline constexpr Register kJavaCalleeRegister = rbx;
inline constexpr Register kJavaReturnRegister = rax;  // While the interpreter makes room for the locals.

inline constexpr Register kV8FunctionRegister = rdi;
inline constexpr Register kV8BytecodeOffsetRegister = r9;
inline constexpr Register kV8BytecodeArrayRegister = r12;
inline constexpr Register kV8DispatchTableRegister = r15;

// A frame at one instruction.
struct FrameExtent {
    uint32_t bytes = 0;  // From the stack pointer to the frame's address.
    bool has_saved_frame_pointer = false;
};

// Enough for any epilogue and any prologue.
inline constexpr size_t kEdgeCodeBytes = 96;

// Where `code` is past the instruction that frees a frame, and runs straight to a return.
std::optional<FrameExtent> extent_in_epilogue(std::string_view code);

// `code` is what is left of the prologue that builds a frame of `frame_bytes`.
FrameExtent extent_in_prologue(std::string_view code, uint32_t frame_bytes);

// Where `code` has yet to set its frame pointer, and runs straight to that.
std::optional<FrameExtent> extent_before_frame_pointer(std::string_view code);

// What the instructions that `code` starts with take off the stack.
uint32_t bytes_popped_first(std::string_view code);

// Whether a function that has run through `code` has pushed or called anything.
bool may_have_made_frame(std::string_view code);

}  // namespace sepia::arch
