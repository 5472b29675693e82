#include "collector/backends/perf/event_set.h"

#include <sys/ioctl.h>

#include <cerrno>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/kernel_events.h"
#include "collector/backends/perf/refusals.h"
#include "common/pmu/cpu.h"

namespace sepia::collector::perf {
namespace {

bool has_exited(const os::Descriptor& event, const PlannedEvent& planned, const Subjects& subjects) {
    if (event || errno == ESRCH) return !event;
    throw refusal_for(errno, planned, subjects.are_threads());
}

// Plain counts of threads need no event on each CPU, unless the CPUs differ.
std::vector<int> cpus_for(const std::vector<PlannedEvent>& events, const Subjects& subjects,
                          const Rings& rings) {
    std::vector<int> cpus;
    for (const auto& [cpu, pair] : rings.by_cpu) cpus.push_back(cpu);
    if (!cpus.empty()) return cpus;
    const bool hybrid = std::any_of(events.begin(), events.end(),
                                    [](const PlannedEvent& planned) { return !planned.event.cpus.empty(); });
    return subjects.are_threads() && !hybrid ? std::vector{-1} : pmu::online_cpus();
}

void connect_to_outlets(const os::Descriptor& event, uint16_t index, const perf_event_attr& attributes,
                        int cpu, const Outlets& outlets) {
    const uint64_t id = read_event(event).id;
    const CpuRings& rings = outlets.rings.by_cpu.at(cpu);
    outlets.decoder.add_event(id, index, attributes);
    if (outlets.taker != nullptr) {
        outlets.taker->take_over(event, id, index);
        send_to(rings.tasks, event);  // The kernel still says when it throttles the event.
    } else if (rings.samples) {
        send_to(*rings.samples, event);
    }
}

}  // namespace

EventSet EventSet::for_tasks(const Subjects& subjects, const Rings& rings) {
    EventSet set;
    for (const int id : subjects.ids()) {
        for (const auto& [cpu, pair] : rings.by_cpu) {
            os::Descriptor event = subjects.open(task_attributes(), id, cpu, true);
            if (has_exited(event, {.event = {.name = "task events", .kernel = false}}, subjects)) break;
            send_to(pair.tasks, event);
            set.places_.emplace_back().events.push_back({.descriptor = std::move(event)});
        }
    }
    return set;
}

EventSet EventSet::for_events(const std::vector<PlannedEvent>& events, result::StackMode stacks,
                              const Subjects& subjects, bool starts_at_exec, const Outlets& outlets) {
    const Rings& rings = outlets.rings;
    if (outlets.taker != nullptr) stacks = result::StackMode::none;
    const auto open_place = [&](int id, int cpu) {
        Place place{.cpu = cpu};
        std::map<std::pair<uint32_t, std::string>, int> leaders;
        for (size_t index = 0; index < events.size(); ++index) {
            const PlannedEvent& planned = events[index];
            if (KernelEvents::takes(planned)) continue;
            const std::vector<int>& allowed = planned.event.cpus;
            if (!allowed.empty() && std::find(allowed.begin(), allowed.end(), cpu) == allowed.end()) continue;

            int& leader = leaders.try_emplace({planned.group, planned.event.pmu}, -1).first->second;
            const perf_event_attr attributes =
                event_attributes(planned, stacks, rings.layout.sizes.stack_copy);
            os::Descriptor event = subjects.open(attributes, id, cpu, starts_at_exec, leader);
            if (has_exited(event, planned, subjects)) break;
            if (planned.is_sampled())
                connect_to_outlets(event, static_cast<uint16_t>(index), attributes, cpu, outlets);
            if (!planned.samples_cpu_time() && !place.clock && cpu >= 0 && subjects.are_threads()) {
                place.clock = subjects.open(idle_attributes(), id, cpu, starts_at_exec);
            }
            const bool leads = leader < 0;
            if (leads) leader = event.get();
            place.events.push_back(
                {static_cast<uint16_t>(index), leads, std::move(event), planned.is_sampled()});
        }
        return place;
    };

    EventSet set;
    const std::vector<int> cpus = cpus_for(events, subjects, rings);
    for (const int id : subjects.ids()) {
        for (const int cpu : cpus) set.places_.push_back(open_place(id, cpu));
    }
    return set;
}

void EventSet::send_samples_to(const Ring& ring, int cpu) const {
    for (const Place& place : places_) {
        if (place.cpu != cpu) continue;
        for (const Opened& opened : place.events) {
            if (opened.is_sampled) send_to(ring, opened.descriptor);
        }
    }
}

void EventSet::control(unsigned long request) {
    for (const Place& place : places_) {
        for (const Opened& opened : place.events) {
            if (opened.leads) ::ioctl(opened.descriptor.get(), request, 0);
        }
        if (place.clock) ::ioctl(place.clock.get(), request, 0);
    }
}

void EventSet::enable() {
    control(PERF_EVENT_IOC_ENABLE);
}

void EventSet::disable() {
    control(PERF_EVENT_IOC_DISABLE);
}

uint64_t EventSet::lost() const {
    uint64_t lost = 0;
    for (const Place& place : places_) {
        for (const Opened& opened : place.events) lost += read_event(opened.descriptor).lost;
    }
    return lost;
}

void EventSet::add_counts(std::vector<result::Count>& counts) const {
    for (const Place& place : places_) {
        const Nanoseconds time_here = place.clock ? read_event(place.clock).running : UINT64_MAX;
        for (const Opened& opened : place.events) {
            const Reading reading = read_event(opened.descriptor);
            result::Count& count = counts[opened.event];
            count.value += reading.value;
            count.running += reading.running;
            count.enabled += std::max(std::min(time_here, reading.enabled), reading.running);
        }
    }
}

}  // namespace sepia::collector::perf
