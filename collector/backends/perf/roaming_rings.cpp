#include "collector/backends/perf/roaming_rings.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <bit>
#include <cerrno>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/refusals.h"

namespace sepia::collector::perf {
namespace {

constexpr Nanoseconds kScoutPeriod = 500 * kMicrosecond;
constexpr Nanoseconds kKeptUnused = 500 * kMillisecond;
constexpr Nanoseconds kKeptUnusedInNeed = 10 * kMillisecond;
constexpr Nanoseconds kUnsampledThatMatters = 20 * kMillisecond;

}  // namespace

RoamingRings::RoamingRings(Rings& rings, const Subjects& subjects, bool sees_kernel)
    : rings_(rings), wakeups_(::epoll_create1(EPOLL_CLOEXEC)) {
    const PlannedEvent scout{.event = {.name = "cpu-clock",
                                       .perf_type = PERF_TYPE_SOFTWARE,
                                       .perf_config = PERF_COUNT_SW_CPU_CLOCK,
                                       .kernel = sees_kernel},
                             .period = kScoutPeriod};
    if (!wakeups_) throw refusal_for(errno, scout);
    const perf_event_attr attributes = event_attributes(scout, result::StackMode::none, 0);
    for (const auto& [cpu, pair] : rings.by_cpu) {
        if (pair.samples) continue;
        os::Descriptor event = subjects.open(attributes, subjects.ids().front(), cpu, true);
        if (!event) throw refusal_for(errno, scout);
        send_to(pair.tasks, event);
        visits_[cpu].scout = std::move(event);
    }
}

void RoamingRings::see_tick(int cpu, bool is_paused) {
    Visit& visit = visits_.at(cpu);
    visit.is_awaited = visit.bytes == 0;
    if (!is_paused) unsampled_ += kScoutPeriod;
}

bool RoamingRings::give_ring(int cpu, Visit& visit, const EventSet& measuring) {
    const RingLayout& layout = rings_.layout;
    const uint64_t left = layout.spare_bytes - std::min(layout.spare_bytes, held_bytes_);
    const auto bytes = static_cast<uint32_t>(
        std::clamp<uint64_t>(std::bit_floor(left / 2), layout.least_sample_ring, layout.sizes.sample_ring));
    try {
        Ring ring = map_sample_ring(cpu, bytes, layout.sizes);
        epoll_event readable{.events = EPOLLIN};
        if (!ring || ::epoll_ctl(wakeups_.get(), EPOLL_CTL_ADD, ring.descriptor(), &readable) != 0)
            return false;
        measuring.send_samples_to(ring, cpu);
        rings_.by_cpu.at(cpu).samples = std::move(ring);
    } catch (const Refusal&) {
        return false;  // The scout goes on, so the time is counted, and its next tick brings another try.
    }
    ::ioctl(visit.scout.get(), PERF_EVENT_IOC_DISABLE, 0);
    visit.bytes = bytes;
    visit.written = 0;
    held_bytes_ += bytes;
    return true;
}

void RoamingRings::take_back(Nanoseconds unused_since) {
    for (auto& [cpu, visit] : visits_) {
        std::optional<Ring>& ring = rings_.by_cpu.at(cpu).samples;
        if (!ring || visit.last_written > unused_since || !ring->is_empty()) continue;
        ::ioctl(visit.scout.get(), PERF_EVENT_IOC_ENABLE, 0);
        ring.reset();  // Unmapping a ring parts it from every event that writes to it.
        held_bytes_ -= std::exchange(visit.bytes, 0);
    }
}

void RoamingRings::follow(const EventSet& measuring, Nanoseconds now) {
    for (auto& [cpu, visit] : visits_) {
        const std::optional<Ring>& ring = rings_.by_cpu.at(cpu).samples;
        if (!ring || ring->written() == visit.written) continue;
        visit.written = ring->written();
        visit.last_written = now;
    }
    for (auto& [cpu, visit] : visits_) {
        if (!std::exchange(visit.is_awaited, false)) continue;
        visit.last_written = now;
        if (give_ring(cpu, visit, measuring)) continue;
        take_back(now - kKeptUnusedInNeed);
        give_ring(cpu, visit, measuring);
    }
    if (held_bytes_ > rings_.layout.spare_bytes) take_back(now - kKeptUnused);
}

void RoamingRings::add_warning(Nanoseconds now, Notes& notes) const {
    if (unsampled_ < std::max(kUnsampledThatMatters, (now - start_) / 100)) return;
    notes.push_back(warning(
        "A rank spent over 1% of the run on CPUs where it had no ring yet, and that time was not sampled. "
        "Bind the ranks to CPUs, as with 'mpirun --bind-to core', or raise 'ulimit -l'."));
}

}  // namespace sepia::collector::perf
