// Fills in a listing's pieces, instructions and frames.
#pragma once

#include "analyzer/code/code_store.h"

namespace sepia::analyzer {

// Returns, by frame, the innermost frame of the function itself among it and those that it is inlined at.
// Frames have no text yet, and instructions no line.
std::vector<uint32_t> add_assembly(const SampledFunction& sampled, const CodeStore& store, Listing& listing);

// Adds it if it is new. kNone for an empty path.
uint32_t listed_file(Listing& listing, const std::string& path);

}  // namespace sepia::analyzer
