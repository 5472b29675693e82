#include "collector/energy/meter.h"

#include <cmath>
#include <utility>

namespace sepia::collector::energy {
namespace {

// Just under the tenth of a second at which the session drains in any case.
constexpr Nanoseconds kShortInterval = 90 * kMillisecond;
constexpr Nanoseconds kLongInterval = kSecond - 10 * kMillisecond;
constexpr double kMostWatts = 1000;  // No package draws more.
constexpr Nanoseconds kShortestSleep = 100 * kMillisecond;

// Nothing where a counter had the time to go all the way round, as while the collector was stopped.
std::optional<double> microjoules_between(const Gauge& gauge, const std::vector<uint64_t>& before,
                                          const std::vector<uint64_t>& after, Nanoseconds length) {
    double sum = 0;
    for (size_t index = 0; index < before.size(); ++index) {
        const Counter& counter = gauge.counters[index];
        const double joules_a_round = static_cast<double>(counter.range) * counter.microjoules_per_unit / 1e6;
        if (counter.range != 0 && to_seconds(length) * kMostWatts >= joules_a_round) return std::nullopt;
        const uint64_t units =
            after[index] - before[index] + (after[index] < before[index] ? counter.range : 0);
        sum += static_cast<double>(units) * counter.microjoules_per_unit;
    }
    return sum;
}

}  // namespace

Moment Moment::now() {
    const Nanoseconds time = os::now();
    const Nanoseconds since_boot = os::read_clock(CLOCK_BOOTTIME);
    return {time, since_boot - time};
}

Meter::Meter(std::vector<Gauge> gauges, bool is_long) {
    for (Gauge& gauge : gauges) {
        const Nanoseconds interval = is_long || gauge.is_by_core ? kLongInterval : kShortInterval;
        tracks_.push_back({std::move(gauge), interval});
    }
}

void Meter::set_paused(bool paused, Moment now) {
    if (paused == std::exchange(paused_, paused)) return;
    for (Track& track : tracks_) {
        read(track, now);
        if (paused) track.counts.clear();
    }
}

void Meter::drain(RecordBatch& batch, bool ends_part, Moment now) {
    for (Track& track : tracks_) {
        if (!paused_ && (ends_part || now.time - track.read_at.time >= track.interval)) read(track, now);
    }
    batch.energy.insert(batch.energy.end(), records_.begin(), records_.end());
    records_.clear();
}

void Meter::read(Track& track, Moment now) {
    std::vector<uint64_t> counts;
    for (const Counter& counter : track.gauge.counters) {
        const auto count = counter.read();
        if (!count) {
            counts.clear();
            break;
        }
        counts.push_back(*count);
    }
    const std::vector<uint64_t> before = std::exchange(track.counts, std::move(counts));
    const Moment then = std::exchange(track.read_at, now);
    // Suspending resets the counters, which would look like a wrap.
    const bool has_slept =
        static_cast<int64_t>(now.slept - then.slept) >= static_cast<int64_t>(kShortestSleep);
    if (before.empty() || track.counts.empty() || has_slept) return;
    if (const auto used = microjoules_between(track.gauge, before, track.counts, now.time - then.time)) {
        records_.push_back({then.time, now.time, static_cast<uint64_t>(std::llround(*used)),
                            track.gauge.domain, track.gauge.source});
    }
}

}  // namespace sepia::collector::energy
