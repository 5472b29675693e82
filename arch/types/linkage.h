// What the stubs of a PLT and the relocations of a GOT mean, on any architecture.
#pragma once

#include <cstdint>

namespace sepia::arch {

// How a stub names the slot of the GOT that it jumps through.
struct StubSlot {
    enum class By : uint8_t { nothing, address, offset_in_got, lazy_relocation_index };

    By by = By::nothing;
    uint64_t value = 0;
};

// What the loader puts in a slot.
enum class SlotContent : uint8_t { other, symbol, resolvers_choice, own_address };

}  // namespace sepia::arch
