#include "features/mpi/collect/lanes.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <fstream>

#include "arch/time_stamp.h"
#include "common/os/clock.h"
#include "runtime/mpi/messages.h"

namespace sepia::collector::mpi {
namespace {

bool kernel_trusts_time_stamps() {
    std::string name;
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> name;
    return name == SEPIA_TIME_STAMP_CLOCKSOURCE;
}

void prepare_lanes(void* shared, Environment& /*environment*/) {
    auto& settings = *static_cast<SepiaMpiSettings*>(shared);
    const bool has_time_stamps = kernel_trusts_time_stamps();
    settings.has_time_stamps = has_time_stamps ? 1 : 0;
    settings.first_tick = has_time_stamps ? sepia_time_stamp() : os::now();
}

// Of a few tries, the one that was least disturbed.
ClockReading read_both_clocks(const SepiaMpiSettings& settings) {
    if (settings.has_time_stamps == 0) {
        const Nanoseconds now = os::now();
        return {now - settings.first_tick, now};
    }
    ClockReading best;
    uint64_t shortest = UINT64_MAX;
    for (int attempt = 0; attempt < 4; ++attempt) {
        const uint64_t before = sepia_ordered_time_stamp();
        const Nanoseconds time = os::now();
        const uint64_t took = sepia_ordered_time_stamp() - before;
        if (took < shortest) best = {before + took / 2 - settings.first_tick, time};
        shortest = std::min(shortest, took);
    }
    return best;
}

void add_lane_record(RecordBatch& batch, LaneRecord kind, uint32_t lane, std::span<const std::byte> payload) {
    batch.shim_records.push_back(
        {.time = batch.horizon, .tid = lane, .kind = kind, .payload = payload, .shim = &kShim});
}

void empty_lane(SepiaMpiSettings& settings, uint32_t lane, RecordBatch& batch) {
    const uint64_t head = std::atomic_ref(settings.lanes[lane].head).load(std::memory_order_acquire);
    const std::atomic_ref tail(settings.lanes[lane].tail);
    const uint64_t count = head - tail.load();
    if (count == 0) return;
    if (count > SEPIA_MPI_LANE_WORDS) {
        add_lane_record(batch, kLaneDamaged, lane, {});
    } else {
        const std::span<const uint64_t> ring = settings.words[lane];
        const uint64_t start = (head - count) % ring.size();
        const auto first = std::as_bytes(ring.subspan(start, std::min(count, ring.size() - start)));
        const std::span<std::byte> copy = batch.new_bytes(count * sizeof(uint64_t));
        std::memcpy(copy.data(), first.data(), first.size());
        std::memcpy(copy.data() + first.size(), ring.data(), copy.size() - first.size());
        add_lane_record(batch, kLaneWords, lane, copy);
    }
    tail.store(head, std::memory_order_release);
}

void empty_lanes(void* shared, RecordBatch& batch, bool is_last) {
    auto& settings = *static_cast<SepiaMpiSettings*>(shared);
    // While the pipeline is far behind, the ranks wait for it.
    if (batch.stack_limit != SIZE_MAX && !is_last) return;
    const uint32_t used = std::min<uint32_t>(std::atomic_ref(settings.lanes_used).load(), SEPIA_MPI_LANES);
    for (uint32_t lane = 0; lane < used; ++lane) empty_lane(settings, lane, batch);
    const ClockReading reading = read_both_clocks(settings);
    add_lane_record(batch, kClockReading, 0, batch.copy(std::as_bytes(std::span(&reading, 1))));
}

}  // namespace

const Shim kShim{.name = "mpi",
                 .capacity = {.total_bytes = 4 << 20,
                              .largest_payload = sizeof(SepiaMpiRank),
                              .least_ring_bytes = 16 << 10,
                              .settings_bytes = sizeof(SepiaMpiSettings),
                              .has_doorbell = true},
                 .prepare = prepare_lanes,
                 .after_reading = empty_lanes};

}  // namespace sepia::collector::mpi
