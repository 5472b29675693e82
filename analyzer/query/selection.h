// Decides which of a part's samples pass a query's filters and time range.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "analyzer/query/query.h"
#include "common/result/part.h"

namespace sepia::analyzer {

// One bit for each of the query's filters.
using FilterBits = uint64_t;

inline constexpr size_t kMostFilters = 64;

// Whether the filters on `rank` let this one through.
bool selects_rank(const Query& query, uint32_t rank);

// Patterns meet each of the part's names once; a sample then costs a few look-ups.
class Selection {
public:
    // Throws Error beyond kMostFilters.
    Selection(const result::Part& part, const Query& query);

    bool accepts(const result::Sample& sample) {
        return (query_.filters.empty() || passes_filters(sample)) &&
               sample.microseconds >= query_.time.from && sample.microseconds < query_.time.to;
    }

    // The filters whose pattern has matched a sample so far.
    FilterBits matched() const { return matched_; }

private:
    bool passes_filters(const result::Sample& sample);
    void match_code(const result::Part& part);

    const Query& query_;
    FilterBits unwanted_ = 0;
    std::vector<FilterBits> alternatives_;  // By key: a sample must match one of each.
    FilterBits matched_ = 0;
    std::vector<FilterBits> by_location_;
    std::vector<FilterBits> by_stack_;  // Empty without a filter on `stack`.
    std::vector<FilterBits> by_thread_;
    std::vector<FilterBits> by_labels_;  // Empty without a filter on a task or label.
    std::unordered_map<uint32_t, FilterBits> by_cpu_;
    bool filters_cpu_ = false;
};

}  // namespace sepia::analyzer
