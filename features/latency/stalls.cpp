#include "features/latency/stalls.h"

#include "common/result/waits.h"
#include "features/latency/part_reading.h"

namespace sepia::analyzer::latency {
namespace {

constexpr uint64_t kFewestTurnsOfLoop = 5;
// After this many rows of waits that were not seen, it may well be serving.
constexpr size_t kMostUnseenOfStartUp = 10;

struct Loop {
    uint64_t turns = 0;
    uint64_t first_idle = UINT64_MAX;  // These two in microseconds.
    std::vector<uint64_t> unseen;
};

}  // namespace

std::vector<result::Stretch> stalls_among(std::vector<result::Stretch> stretches, const result::Part& part,
                                          const std::vector<LikeWaits>& waits, const IdleWaits& idle) {
    std::vector<Loop> loops(part.threads.size());
    for (const result::ThreadTime& time : part.thread_times) loops[time.thread].turns += time.waits;
    for (const result::Stretch& stretch : stretches) ++loops[stretch.thread].turns;
    for (const auto& [row, basis, has_longest] : waits) {
        Loop& loop = loops[row.thread];
        const uint64_t doubt = row.count == 1 && has_longest ? 0 : result::Waits::kWindow / kMicrosecond;
        const uint64_t earliest = row.start_microseconds - std::min(row.start_microseconds, doubt);
        if (basis != Basis::seen) {
            loop.unseen.push_back(earliest);
        } else if (earliest < loop.first_idle && idle.holds(row.callers, row.leaf, row.labels)) {
            const std::string kind = label_value(part, row.labels, result::waits::kKindKey);
            if (kind != result::waits::kJoin && kind != result::waits::kChild) loop.first_idle = earliest;
        }
    }
    for (Loop& loop : loops) {
        if (loop.first_idle == UINT64_MAX || loop.unseen.size() <= kMostUnseenOfStartUp) continue;
        std::ranges::nth_element(loop.unseen, loop.unseen.begin() + kMostUnseenOfStartUp);
        loop.first_idle = std::min(loop.first_idle, loop.unseen[kMostUnseenOfStartUp]);
    }
    const bool was_launched = part.run.exit_status.has_value();
    std::erase_if(stretches, [&](const result::Stretch& stretch) {
        const Loop& loop = loops[stretch.thread];
        if (loop.first_idle == UINT64_MAX) return loop.turns < kFewestTurnsOfLoop;
        return was_launched && stretch.start_microseconds < loop.first_idle;
    });
    return stretches;
}

}  // namespace sepia::analyzer::latency
