// Charges each block to the innermost frame of the user's own code, and adds up what each such site did.
#pragma once

#include <array>

#include "analyzer/query/profile.h"
#include "features/heap/estimate.h"

namespace sepia::features {

// The range of time is cut into so many steps to judge growth.
inline constexpr size_t kGrowthSteps = 10;

struct HeapFigures {
    Estimate peak;
    Estimate live;
    Estimate allocated;
    Estimate short_lived;
    std::array<double, kGrowthSteps> changes{};  // Of what is held, in each step.

    HeapFigures& operator+=(const HeapFigures& more);
};

struct HeapSite {
    result::Memory memory = result::Memory::heap;
    analyzer::FrameId group = 0;
    analyzer::FrameId frame = 0;  // The group again, where the query has no key of code.
    HeapFigures figures;
    analyzer::NodeId heaviest = 0;  // The stack that held the most at the peak, or else allocated the most.
    std::optional<double> growth;   // In bytes a second, where it keeps growing.
    uint64_t growth_margin = 0;
};

struct HeapSites {
    analyzer::Profile profile;
    std::vector<HeapSite> sites;
    std::array<HeapFigures, result::kMemories> totals;
    std::array<uint64_t, result::kMemories> peak_microseconds{};
    uint64_t distance = 1;

    uint64_t margin(const Estimate& estimate, result::Memory memory) const {
        return margin_of(estimate.variance, memory == result::Memory::heap ? distance : 1);
    }
};

// `end` and `distance` are as in MemoryLevels.
HeapSites find_sites(const analyzer::Parts& parts, analyzer::Query query, uint64_t end, uint64_t distance);

}  // namespace sepia::features
