// A thread's user-mode registers and a copy of its stack: all that unwinding knows of the thread.
#pragma once

#include <cstddef>
#include <span>

#include "arch/registers.h"
#include "common/elf/addresses.h"

namespace sepia::unwind {

struct UserState {
    arch::RegisterValues registers{};
    bool is_32_bit = false;

    RuntimeAddress stack_start = 0;  // The stack pointer, or below it where the red zone was copied.
    std::span<const std::byte> stack;
    bool stack_was_cut = false;  // By a limit on the copy's size, not by the end of readable memory.
    // A bit for each register. A thread seen from outside shows only a few.
    uint32_t known = arch::kAllRegisters;
    // Its Python frames at the same moment, as in runtime/python/items.h. Aligned to 8.
    std::span<const std::byte> python;

    RuntimeAddress instruction_pointer() const { return registers[arch::kInstructionPointer]; }
    RuntimeAddress stack_pointer() const { return registers[arch::kStackPointer]; }
};

}  // namespace sepia::unwind
