// Answers the commonest query from the totals that finalizing stored, with few samples decoded or none.
#pragma once

#include "analyzer/query/totals.h"

namespace sepia::analyzer {

struct StoredTotals {
    Profile profile;               // Without a tree.
    std::vector<FrameTotal> rows;  // Their totals have no count of samples.
};

// Nothing unless the query is by function, with no filter but of time, and the result is one large, finalized
// part.
std::optional<StoredTotals> stored_totals(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer
