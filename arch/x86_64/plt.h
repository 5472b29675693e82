// The PLT stubs that GNU ld, gold, lld and mold write for x86-64 and i386.
#pragma once

#include <string_view>

#include "arch/types/linkage.h"

namespace sepia::arch {

// Of each stub in a section that holds `code`. Its sh_entsize is often 0 or wrong.
size_t plt_stub_size(std::string_view code);

StubSlot slot_of_stub(std::string_view stub, uint64_t address, bool is_64_bit);

SlotContent slot_content(uint64_t relocation_type, bool has_addend);

}  // namespace sepia::arch
