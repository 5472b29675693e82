// The registers and stack slots at some instruction, in terms of what they held where a trace began.
#pragma once

#include <map>
#include <vector>

#include "arch/x86_64/stack_effect.h"

namespace sepia::arch {

// A symbol plus a constant. A register's number stands for what it held at the start.
struct SymbolicValue {
    static constexpr uint32_t kUnknown = kRegisterCount;

    uint32_t symbol = kUnknown;
    int32_t offset = 0;

    bool is_known() const { return symbol != kUnknown; }
    SymbolicValue plus(int64_t amount) const;
    auto operator<=>(const SymbolicValue&) const = default;
};

// The other symbols: each stands for the word that was at some address at the start.
class InitialMemory {
public:
    SymbolicValue word_at(SymbolicValue address);
    SymbolicValue address_of(SymbolicValue word) const;  // Unknown for any other value.

private:
    std::map<SymbolicValue, uint32_t> symbols_;
    std::vector<SymbolicValue> addresses_;
};

class SymbolicState {
public:
    SymbolicState();

    SymbolicValue operator[](Register name) const { return registers_[name]; }

    void apply(const StackEffect& effect, InitialMemory& memory);

    // Keeps what both agree on, and tells whether that is less than before.
    bool merge(const SymbolicState& other);

    // Where a `ret` would go.
    SymbolicValue top_of_stack(InitialMemory& memory) const;

    // The first stack slot that `value` was stored in, and that still holds it.
    SymbolicValue slot_holding(SymbolicValue value) const;

    // The highest stack pointer at any call so far.
    SymbolicValue called_at() const { return called_at_; }

    // Whether the stack pointer has been above where it began.
    bool has_risen() const { return has_risen_; }

private:
    struct Slot {
        SymbolicValue address;
        SymbolicValue value;
    };

    SymbolicValue load(SymbolicValue address, InitialMemory& memory) const;
    void store(SymbolicValue address, SymbolicValue value);
    void pop(Register to, InitialMemory& memory);
    void note_call(SymbolicValue stack_pointer);

    // One more for StackEffect::kNoRegister, which stays unknown.
    std::array<SymbolicValue, kRegisterCount + 1> registers_;
    std::vector<Slot> slots_;  // Those that were written.
    SymbolicValue just_pushed_;
    SymbolicValue called_at_;
    bool has_risen_ = false;
};

}  // namespace sepia::arch
