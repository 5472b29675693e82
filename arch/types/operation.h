// What one instruction computes and moves, on any architecture.
#pragma once

#include <cstdint>

namespace sepia::arch {

enum class NumberKind : uint8_t { none, integer, half, single, double_precision, extended };

// With every lane active, and for one step of a repeated instruction.
struct Operation {
    NumberKind kind = NumberKind::none;  // Of its arithmetic. Moves, comparisons and conversions have none.
    uint16_t operations = 0;             // One a lane, and two for a fused multiply-add.
    uint16_t vector_bits = 0;            // Of packed arithmetic or a packed move; 0 for a scalar one.
    uint16_t bytes_loaded = 0;           // With those of the stack, as by a push or a call.
    uint16_t bytes_stored = 0;
    bool is_fused = false;
    bool divides = false;  // Or takes a square root.

    bool is_floating() const { return kind > NumberKind::integer; }
    bool is_packed() const { return vector_bits != 0; }
};

}  // namespace sepia::arch
