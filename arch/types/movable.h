// What must be known of an instruction in order to run it at another address, on any architecture.
#pragma once

#include <cstdint>

#include "arch/types/instruction.h"
#include "arch/types/operation.h"

namespace sepia::arch {

enum class Obstacle : uint8_t {
    none,
    not_decoded,
    looks_like_data,
    unusual_flow,
    system_call,
    counter_register
};

// How an instruction names a fixed address.
enum class Reference : uint8_t {
    none,
    access,    // Relative to itself: it reads or writes there.
    address,   // Relative to itself: it takes the address.
    constant,  // A number that is an address if the module is not position-independent.
    table,     // Likewise, and it reads pointers there by an index.
};

// What decides how much work one execution does.
enum class Amount : uint8_t { fixed, mask, repeats };

using FlagSet = uint8_t;  // Of those flags that a counter changes.
inline constexpr FlagSet kAllFlags = 0x1f;

struct MovableInstruction {
    uint64_t address = 0;
    uint64_t target = 0;      // Of a direct call or jump; else 0.
    uint64_t referenced = 0;  // Where it has a reference.
    Operation operation;
    uint8_t size = 1;
    Flow flow = Flow::next;
    Obstacle obstacle = Obstacle::none;
    Reference reference = Reference::none;
    uint8_t reference_at = 0;  // Where in its bytes a relative one is.
    FlagSet flags_read = 0;
    FlagSet flags_set = 0;
    Amount amount = Amount::fixed;
    uint8_t lanes = 1;        // That a mask chooses among.
    bool masks_bytes = true;  // Not so where one element is read for all lanes.
    bool is_padding = false;
    bool is_locked = false;       // A jump may skip its first byte, to run it without the lock.
    bool can_leave_place = true;  // Of a call: it can be made from the copy, with its own return address.

    uint64_t end() const { return address + size; }
    bool is_indirect_jump() const { return flow == Flow::jump && target == 0; }
    bool goes_on() const { return flow != Flow::jump && flow != Flow::stop; }
};

// Bytes that, if an instruction starts there, lead to `target`.
struct Mention {
    enum class Kind : uint8_t { jump, call_or_address, pointer };

    uint64_t source = 0;  // Within that instruction.
    uint64_t target = 0;
    Kind kind = Kind::jump;
};

}  // namespace sepia::arch
