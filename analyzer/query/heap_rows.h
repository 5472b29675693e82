// Works out what each stack held at the peak and at the end, from a part's allocations and frees.
#pragma once

#include <array>
#include <set>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"
#include "common/result/heap.h"

namespace sepia::analyzer {

// Each part, such as an MPI rank, has a peak of its own.
class HeapRows {
public:
    using Visitor = std::function<void(std::span<const result::Sample>)>;

    HeapRows(const Parts& parts, const Query& query) : parts_(parts), query_(query) {}

    // As Parts::for_each_chunk. The stored samples are followed by one of the event `peak`, and one of
    // `live`, for each stack that held memory then. `series` is as PartFold takes it.
    void for_each_chunk(const result::Part& part, const std::vector<uint32_t>& series, const Visitor& visit);

    // After the last part: what was lost, could not be followed, or is left out of this query.
    void explain(Notes& notes) const;

private:
    const Parts& parts_;
    const Query& query_;
    std::array<uint64_t, result::kMemories> peaks_{};
    uint64_t lost_ = 0;
    std::set<std::string> warnings_;
};

}  // namespace sepia::analyzer
