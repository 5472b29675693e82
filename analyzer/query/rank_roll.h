// Which ranks of a job are in a result, and which of them ended badly.
#pragma once

#include <map>
#include <set>

#include "analyzer/query/parts.h"
#include "common/text/note.h"

namespace sepia::analyzer {

// "rank 3", "ranks 0-2, 7". `ranks` is in order.
std::string ranks_text(const std::vector<uint32_t>& ranks);

class RankRoll {
public:
    void add(const result::Run& run);

    // After the last part. Each names its ranks.
    Notes warnings(const Parts& parts) const;

private:
    std::vector<uint32_t> absent(const Parts& parts) const;

    std::map<uint32_t, std::string> fates_;  // Empty for a rank that ended well.
    std::set<std::string> jobs_;
    uint32_t count_ = 0;
    std::string chosen_;
};

}  // namespace sepia::analyzer
