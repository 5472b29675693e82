// LLVM's sample profile: counts by line within each function, and within each call that was inlined there.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "analyzer/render/output.h"

namespace sepia::analyzer::branch_records {

// So counted, a profile outlasts changes to other functions.
struct LineInFunction {
    uint16_t offset = 0;  // From the line of the function's declaration.
    uint32_t discriminator = 0;

    auto operator<=>(const LineInFunction&) const = default;
};

struct LineSamples {
    uint64_t count = 0;
    std::map<std::string, uint64_t> callees;
};

struct FunctionSamples {
    uint64_t total = 0;
    uint64_t entries = 0;
    std::map<LineInFunction, LineSamples> lines;
    std::map<std::pair<LineInFunction, std::string>, FunctionSamples> inlined;
};

// By the names of their symbols.
using SampleProfile = std::map<std::string, FunctionSamples>;

// What clang packs into one discriminator of DWARF.
struct Discriminator {
    uint32_t base = 0;    // Tells apart the basic blocks of one line.
    uint32_t copies = 1;  // The iterations that one pass stands for, in an unrolled or vectorised loop.
};

Discriminator unpack_discriminator(uint32_t packed);

// The hottest function first. Those with a total of 0 are left out.
void write_sample_profile(const SampleProfile& profile, Output& output);

}  // namespace sepia::analyzer::branch_records
