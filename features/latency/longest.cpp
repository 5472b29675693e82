#include "features/latency/longest.h"

#include "common/result/waits.h"

namespace sepia::analyzer::latency {
namespace {

constexpr uint64_t kTimeToWakeMicroseconds = 2000;

bool is_sleep(const LongWait& wait) {
    return wait.cause.kind == result::waits::kSleep;
}

// Where no thread is known to be behind the wait, its ending just after the sleep has to do.
bool stands_for(const LongWait& wait, const LongWait& sleep) {
    const Window &waited = wait.at.time, &slept = sleep.at.time;
    if (wait.row.owner == sleep.at.thread + 1 || wait.row.waker == sleep.at.thread + 1) return true;
    const uint64_t doubt = std::max(kTimeToWakeMicroseconds, (waited.to - waited.from) / 8);
    return wait.row.owner == 0 && wait.row.waker == 0 && !wait.is_last && slept.to + doubt >= waited.to &&
           slept.to <= waited.to + doubt;
}

}  // namespace

void drop_dull_sleeps(std::vector<LongWait>& waits,
                      const std::function<Nanoseconds(const LongWait&)>& usual_length) {
    std::map<size_t, Windows> others;  // By part.
    for (uint32_t index = 0; index < waits.size(); ++index) {
        const Occasion& at = waits[index].at;
        if (!is_sleep(waits[index]))
            others[at.part].add(result::kEveryThread, {at.time.from, at.time.to, index});
    }
    enum class Worth : uint8_t { some, little, none };
    std::vector<Worth> worth(waits.size());
    bool has_long_wait = false;
    for (size_t index = 0; index < waits.size(); ++index) {
        const LongWait& wait = waits[index];
        if (is_sleep(wait)) {
            if (wait.is_last || wait.row.timing == result::Timing::cut ||
                wait.row.length <= 2 * usual_length(wait))
                worth[index] = Worth::little;
            const auto [from, to, owner] = wait.at.time;
            others[wait.at.part].for_each(result::kEveryThread, from, to,
                                          [&, length = to - from](uint32_t other, uint64_t shared) {
                                              if (2 * shared >= length && stands_for(waits[other], wait))
                                                  worth[index] = Worth::none;
                                          });
        }
        has_long_wait |= worth[index] == Worth::some && wait.row.length >= result::Waits::kAlone;
    }
    std::vector<LongWait> kept;
    for (size_t index = 0; index < waits.size(); ++index) {
        if (worth[index] == Worth::some || (worth[index] == Worth::little && !has_long_wait))
            kept.push_back(std::move(waits[index]));
    }
    waits = std::move(kept);
}

}  // namespace sepia::analyzer::latency
