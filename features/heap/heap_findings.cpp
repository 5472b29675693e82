#include "features/heap/heap_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/own_line.h"
#include "analyzer/render/numbers.h"
#include "common/text/bytes.h"
#include "features/heap/heap_sites.h"
#include "features/heap/memory_levels.h"

namespace sepia::features {
namespace {

constexpr uint64_t kSmallestLeak = 1 << 20;
constexpr uint64_t kPartsOfPeakForLeak = 10;
// At some 20 ns for a malloc and a free, that is a twentieth of a CPU.
constexpr double kLeastChurnedInSecond = 2.5e6;
constexpr uint64_t kFewestChurned = 100'000;

}  // namespace

std::vector<analyzer::Finding> heap_findings(const analyzer::Parts& parts, const analyzer::Query& selection) {
    if (!has_allocations(parts)) return {};
    const MemoryLevels levels = read_levels(parts);
    analyzer::Query query = selection;
    query.keys = {analyzer::Key::source_line};
    HeapSites all = find_sites(parts, query, levels.end, levels.distance);
    std::ranges::stable_sort(all.sites, std::greater{}, [](const HeapSite& site) {
        return std::pair(site.growth ? site.figures.live.bytes : 0, site.figures.short_lived.blocks);
    });
    const uint64_t end = std::min(levels.end, query.time.to);
    const double seconds = to_seconds((end - std::min(end, query.time.from)) * kMicrosecond);
    std::vector<analyzer::Finding> findings;
    for (const HeapSite& site : all.sites) {
        const analyzer::OwnLine line = own_line_of(all.profile, site.frame);
        const uint64_t live = site.figures.live.bytes;
        const uint64_t peak = all.totals[static_cast<size_t>(site.memory)].peak.bytes;
        if (site.growth && live >= std::max(kSmallestLeak, peak / kPartsOfPeakForLeak)) {
            findings.push_back({"memory-growth",
                                fmt::format("What is allocated here grew by {} a second throughout, and {} "
                                            "was still held at the end.",
                                            text::format_bytes(static_cast<uint64_t>(*site.growth)),
                                            text::format_bytes(live)),
                                line.function, line.source_line, std::nullopt,
                                "Free it, or bound the cache or the queue that keeps it. 'sepia report "
                                "bottom-up --weight live' "
                                "shows who asked for it."});
        }
        const Estimate& churned = site.figures.short_lived;
        const uint64_t sure = churned.blocks - std::min(churned.blocks, margin_of_blocks(churned));
        if (sure >= kFewestChurned && static_cast<double>(sure) >= kLeastChurnedInSecond * seconds) {
            findings.push_back(
                {"allocation-churn",
                 fmt::format("In {}, at least {} were allocated here and freed within {} ms.",
                             analyzer::format_seconds(seconds), analyzer::counted(sure, "block"),
                             result::kShortLife / kMillisecond),
                 line.function, line.source_line, std::nullopt,
                 "Keep one block and use it again, or put it on the stack. 'collect hotspots' "
                 "measures the time that this costs."});
        }
    }
    return findings;
}

}  // namespace sepia::features
