#include "collector/backends/perf/rings.h"

#include <sys/ioctl.h>

#include <cerrno>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/refusals.h"

namespace sepia::collector::perf {

// The ring belongs to an idle event of our own. One on the target would hang up when its thread exits,
// and then never tell us again when to drain.
Ring map_ring(int cpu, uint32_t size, uint32_t wake_at) {
    perf_event_attr attributes = idle_attributes();
    attributes.wakeup_watermark = wake_at;
    os::Descriptor owner = open_event(attributes, 0, cpu);
    if (!owner) throw refusal_for(errno, {.event = {.name = "an idle event", .kernel = false}});
    return {std::move(owner), size};
}

void send_to(const Ring& ring, const os::Descriptor& event) {
    if (::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.descriptor()) != 0) {
        throw Refusal("an event cannot write to its ring (" + errno_text(errno) + ")",
                      "Collect it by itself.");
    }
}

Refusal no_locked_memory() {
    return {"there is no locked memory left for its rings",
            "Raise 'ulimit -l', or run: sudo sysctl kernel.perf_event_mlock_kb=8192"};
}

Ring map_sample_ring(int cpu, uint32_t size, const RingSizes& largest) {
    return map_ring(cpu, size, size == largest.sample_ring ? largest.wake_at : size / 4);
}

namespace {

Rings map_largest_rings(const RingShare& share, const RingDemand& demand, bool with_samples) {
    const LockedMemory memory = locked_memory_here(share.cpus.size());
    for (std::optional sizes = first_shared_sizes(demand, memory, share); sizes;
         sizes = smaller_ring_sizes(*sizes, demand)) {
        Rings rings{.layout = lay_out_rings(*sizes, memory, share)};
        for (auto& [cpu, planned] : rings.layout.by_cpu) {
            if (!with_samples) planned.sample_ring = 0;
            // A task record wakes us at once: a mapped file must be opened before it is deleted.
            CpuRings pair{map_ring(cpu, planned.task_ring, 1)};
            if (planned.sample_ring != 0) pair.samples = map_sample_ring(cpu, planned.sample_ring, *sizes);
            if (!pair.tasks || (pair.samples && !*pair.samples)) break;
            rings.by_cpu.emplace(cpu, std::move(pair));
        }
        if (rings.by_cpu.size() == share.cpus.size()) return rings;
    }
    throw no_locked_memory();
}

}  // namespace

Rings map_rings(const RingShare& share, const RingDemand& demand) {
    return map_largest_rings(share, demand, true);
}

Rings map_task_rings(const RingShare& share, const RingDemand& demand) {
    return map_largest_rings(share, demand, false);
}

}  // namespace sepia::collector::perf
