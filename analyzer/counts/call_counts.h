// The counted calls of a profile's functions, over all parts. They are of whole runs, and of machine code: a
// call that was inlined is none.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

// Ids are the profile's; kNone and 0 where the line is not known.
struct CallSite {
    uint32_t callee = 0;
    uint32_t caller = 0;
    uint32_t file = kNone;
    uint32_t line = 0;

    auto operator<=>(const CallSite&) const = default;
};

struct CallCounts {
    std::map<uint32_t, uint64_t> by_function;
    std::map<CallSite, uint64_t> by_site;  // Only those whose callee is fixed.

    // Nothing unless all of them were counted.
    std::optional<uint64_t> calls_of(std::span<const uint32_t> functions) const;
    // Nothing where there is no such site.
    std::optional<uint64_t> calls_between(std::span<const uint32_t> callers,
                                          std::span<const uint32_t> callees) const;
};

// Nothing for a result without counts, and for a profile of some threads or of a stretch of time.
std::optional<CallCounts> count_calls(const Parts& parts, const Profile& profile);

}  // namespace sepia::analyzer
