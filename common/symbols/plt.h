// Finds out where each PLT stub leads, by decoding it: linkers differ in the stubs' size and order.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/elf/elf_file.h"

namespace sepia::symbols {

// One with neither `symbol` nor `resolver` is part of the PLT's header.
struct PltStub {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string_view symbol;  // Lasts as long as the file.
    uint64_t resolver = 0;    // For an IFUNC of the same file, which has no symbol in its relocation.
};

// Where each slot of the GOT leads, by its address. `resolver` is also a plain function of the same file.
using GotSlots = std::unordered_map<uint64_t, PltStub>;
GotSlots read_got(const elf::ElfFile& file);

// In order of address.
std::vector<PltStub> read_plt(const elf::ElfFile& file);

}  // namespace sepia::symbols
