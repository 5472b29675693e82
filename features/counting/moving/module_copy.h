// The counted copy of some of a module's routines, and the changes to the module that lead to it.
#pragma once

#include "features/counting/moving/layout.h"
#include "features/counting/moving/springboards.h"

namespace sepia::counting {

struct MovedRoutine {
    Layout layout;
    Springboards springboards;
};

struct Patch {
    uint64_t address = 0;
    std::string original;
    arch::SpanningCode changed;
};

struct CopiedInstruction {
    uint32_t offset = 0;
    uint64_t address = 0;
};

struct ModuleCopy {
    arch::SpanningCode code;
    std::vector<Patch> patches;
    std::vector<CopiedInstruction> instructions;  // In order of offset.
    std::vector<arch::Stretch> counting;
    symbols::AddressRange reach;  // All that the copy and the patches refer to.
};

ModuleCopy write_copy(std::span<const MovedRoutine> routines, const Binary& binary);

}  // namespace sepia::counting
