// What a query's samples weigh on each line, instruction and loop of some listings.
#pragma once

#include <map>

#include "analyzer/code/listing.h"

namespace sepia::analyzer {

struct CodeAmount {
    Amount self;
    Amount total;  // With what it calls. A sample counts once, however often its stack passes here.
};

// The vectors match the listing's. A line's self is as in hotspots: without the calls inlined on it. An
// instruction's, and so a loop's, is of all samples that were taken there.
struct ListingWeights {
    CodeAmount function;
    CodeAmount without_line;
    std::vector<CodeAmount> lines;
    std::vector<CodeAmount> instructions;
    std::vector<CodeAmount> loops;
    // By line and name, the calls inlined there. Their self is that of their instructions.
    std::map<std::pair<uint32_t, std::string>, CodeAmount> inlined_calls;
};

std::vector<ListingWeights> weigh_listings(const Parts& parts, const Query& query,
                                           std::span<const Listing> listings);

}  // namespace sepia::analyzer
