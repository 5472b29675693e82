// Finds the loops in a listing's instructions.
#pragma once

#include "analyzer/code/listing.h"

namespace sepia::analyzer {

// `decoded` has one for each of the listing's instructions, whose targets are known.
void add_loops(std::span<const arch::MachineInstruction> decoded, Listing& listing);

}  // namespace sepia::analyzer
