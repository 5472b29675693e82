// What unwinding relies on in the System V ABIs of x86-64 and i386.
#pragma once

#include <algorithm>
#include <cstddef>

#include "arch/x86_64/registers.h"

namespace sepia::arch {

// Below the stack pointer, where a function may keep data.
inline constexpr uint32_t kRedZoneBytes = 128;

// A frame's address is the stack pointer before the call, which pushes the return address.
inline constexpr int32_t kPushedByCall = 8;
inline constexpr int32_t kReturnAddressSlot = -8;  // From the frame's address.

// Of the stack pointer, at a call.
inline constexpr int32_t kStackAlignment = 16;

// A frame pointer points to its caller's, which the return address follows. This is from the frame's address.
inline constexpr int32_t kFrameRecordSlot = -16;

inline constexpr std::array kCalleeSaved{rbx, rbp, r12, r13, r14, r15};
inline constexpr size_t kFramePointerAmongSaved = 1;
static_assert(kCalleeSaved[kFramePointerAmongSaved] == kFramePointer);

// The DWARF numbers of one ABI. The instruction pointer's is the last that matters.
struct DwarfNumbers {
    unsigned stack_pointer;
    unsigned frame_pointer;
    unsigned instruction_pointer;
};
inline constexpr DwarfNumbers kDwarfNumbers64{rsp, rbp, rip};
inline constexpr DwarfNumbers kDwarfNumbers32{4, 5, 8};

// What holds each register of a 32-bit thread, by its DWARF number.
inline constexpr std::array kRegistersOf32Bits{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, rip};

// The registers that Linux saves for a signal's handler, and how far above the stack pointer they start once
// the handler has returned: `struct sigcontext`, in `struct ucontext`.
inline constexpr std::array kSavedBySignal{r8,  r9,  r10, r11, r12, r13, r14, r15, rdi,
                                           rsi, rbp, rbx, rdx, rax, rcx, rsp, rip};
inline constexpr uint64_t kSavedBySignalOffset = 40;

constexpr bool is_callee_saved(int dwarf_number, bool is_64_bit) {
    if (is_64_bit) return std::ranges::find(kCalleeSaved, dwarf_number) != kCalleeSaved.end();
    return dwarf_number == 3 || (dwarf_number >= 5 && dwarf_number <= 7);  // ebx, ebp, esi, edi
}

}  // namespace sepia::arch
