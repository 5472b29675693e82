// Where a function's frame is at one instruction, as read from its code.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace sepia::arch {

// Gives up to `size` bytes of code; fewer where it ends.
using CodeReader = std::function<std::string(uint64_t address, size_t size)>;

// A place in a function: before an instruction, or in the call that returns to it.
struct CodePoint {
    uint64_t address = 0;
    bool is_in_call = false;

    uint64_t key() const { return address * 2 + (is_in_call ? 1 : 0); }
};

enum class FramePointerUse : uint8_t {
    not_set,
    // Saved just below the return address. Whether it was then set shows only before this point.
    saved,
    set,
};

template <size_t kSavedRegisters>
struct BasicTracedFrame {
    // The frame's address is `offset` from this register, or from the word that is `through` bytes from it.
    uint8_t base = 0;
    std::optional<int32_t> through;
    int32_t offset = 0;
    std::array<int16_t, kSavedRegisters> saved{};  // From the frame's address; 0 for unchanged.
    uint32_t lost = 0;                             // A bit for each register that is neither.
    FramePointerUse frame_pointer = FramePointerUse::not_set;
};

}  // namespace sepia::arch
