// What one instruction does to the stack, the general registers and the flow of control.
#pragma once

#include <string_view>

#include "arch/x86_64/registers.h"

namespace sepia::arch {

inline constexpr size_t kLongestInstructionBytes = 15;

struct StackEffect {
    enum class Kind : uint8_t {
        dead_end,  // A trap, an indirect jump, or no instruction at all.
        other,
        move,   // to = from + amount
        load,   // to = the word at from + amount
        store,  // The word at to + amount = from
        push,
        pop,
        leave,
        call,
        jump,    // To `amount` bytes after its end.
        branch,  // Likewise, or not at all.
        ret,
    };
    static constexpr Register kNoRegister = kRegisterCount;

    Kind kind = Kind::dead_end;
    uint8_t size = 0;
    Register to = kNoRegister;
    Register from = kNoRegister;
    int32_t amount = 0;
    uint32_t overwritten = 0;  // A bit for each register that gets a value which is not followed.
};

// Of the 64-bit instruction that `code` starts with.
StackEffect decode_stack_effect(std::string_view code);

// Several times as quick, with only its size and the flow of control. All that goes straight on is `other`.
StackEffect decode_flow(std::string_view code);

}  // namespace sepia::arch
