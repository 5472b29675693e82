// What one turn of a loop does, as far as it bears on vectorising the loop. Of any architecture.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sepia::arch {

struct PlacedCode {
    uint64_t address = 0;
    std::string_view bytes;
};

// What a turn takes from the one before, apart from counters. The worst comes last.
enum class Carried : uint8_t { nothing, integer_sum, floating_sum, recurrence };

struct LoopShape {
    // It has a count of turns, each address moves by a fixed amount, and each instruction has a packed form.
    bool is_regular = false;
    Carried carried = Carried::nothing;
    uint32_t floating_operations = 0;
    uint32_t integer_operations = 0;  // On data, and not on counters or addresses.
    uint32_t vector_bits = 0;         // Of its widest arithmetic; 0 for scalar.
    uint64_t streamed_bytes = 0;      // How far it advances in all arrays that it takes whole.
    bool stores = false;              // To an array.
    // An instruction that takes a few bytes and then leaps; and how far, unless only the run decides that.
    std::optional<size_t> leaping;
    std::optional<uint64_t> leap;
    std::vector<size_t> divisions_by_invariant;

    bool has_independent_turns() const { return is_regular && carried != Carried::recurrence; }
};

}  // namespace sepia::arch
