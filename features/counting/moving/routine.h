// Code that must be moved as one: a function with its cold parts, and whatever else jumps into its middle.
#pragma once

#include <map>
#include <set>
#include <variant>

#include "common/result/counting.h"
#include "features/counting/moving/binary.h"

namespace sepia::counting {

struct Routine {
    std::vector<Piece> pieces;  // In order of address, as are the instructions.
    std::vector<arch::MovableInstruction> instructions;

    // These hold the ids of instructions.
    std::set<uint32_t>
        entries;                // Reached from code that is not moved with it, and by returns and exceptions.
    std::set<uint32_t> labels;  // The likely targets of its indirect jumps.
    std::vector<std::set<uint32_t>> tables;      // Those again, as far as it is plain which go together.
    std::map<uint32_t, uint32_t> table_of_jump;  // For each indirect jump.
    std::vector<std::pair<uint32_t, uint32_t>> throws;  // A call, and where its exceptions land.
    bool takes_own_address = false;                     // So it may work out targets of its own.

    uint32_t instruction_at(uint64_t address) const;                        // kNone unless one starts there.
    uint32_t target_of(const arch::MovableInstruction& instruction) const;  // kNone outside it.
    uint32_t piece_of(uint64_t address) const;                              // Likewise.
    bool starts_function(uint32_t instruction) const;
};

std::variant<Routine, result::NotCounted> gather_routine(Binary& binary, uint64_t address);

}  // namespace sepia::counting
