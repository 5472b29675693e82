// Finds the loops in a listing's instructions. In optimised code many backward jumps close none, so a loop
// is a strongly connected part of the flow graph, and those within it are what remains so without the edges
// to its entries (Steensgaard's loop forest).
#pragma once

#include "analyzer/code/listing.h"

namespace sepia::analyzer {

// `decoded` has one for each of the listing's instructions, whose targets are known.
void add_loops(std::span<const arch::MachineInstruction> decoded, Listing& listing);

}  // namespace sepia::analyzer
