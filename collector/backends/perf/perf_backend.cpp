#include "collector/backends/perf/perf_backend.h"

#include <sys/ioctl.h>

#include <cerrno>
#include <map>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/decoder.h"
#include "collector/backends/perf/negotiate.h"
#include "collector/backends/perf/ring.h"
#include "common/pmu/cpu.h"

namespace sepia::collector::perf {
namespace {

// Under --stacks fp: enough to unwind the innermost functions, which often keep no frame pointer.
constexpr uint32_t kFramePointerStackCopy = 512;
// For a period of hardware events, whose rate is not known beforehand.
constexpr uint64_t kAssumedEventsPerSecond = 4'000'000'000;

RingDemand demand_of(const Plan& plan, const Setup& setup) {
    RingDemand demand;
    for (const PlannedEvent& planned : setup.events) {
        if (!planned.is_sampled()) continue;
        demand.samples_per_second +=
            planned.frequency != 0 ? planned.frequency : kAssumedEventsPerSecond / planned.period + 1;
    }
    if (plan.stacks == result::StackMode::frame_pointers) demand.stack_copy = kFramePointerStackCopy;
    if (plan.stacks == result::StackMode::full) {
        const uint32_t asked = plan.stack_copy_bytes != 0 ? plan.stack_copy_bytes : kLargestStackCopy;
        demand.stack_copy = std::min(asked, kLargestStackCopy) & ~7U;
    }
    return demand;
}

// The kernel maps a ring for inherited events only where each is tied to a CPU.
std::vector<int> cpus_for(const Plan& plan, const Setup& setup) {
    const bool hybrid = std::any_of(setup.events.begin(), setup.events.end(),
                                    [](const PlannedEvent& planned) { return !planned.event.cpus.empty(); });
    return plan.only_counts() && !hybrid ? std::vector<int>{-1} : pmu::online_cpus();
}

struct OpenEvent {
    uint16_t index = 0;
    os::Descriptor descriptor;
};

// Task records have a ring of their own, so that a flood of samples cannot cost a mapping.
struct CpuEvents {
    os::Descriptor task_event;
    std::vector<OpenEvent> events;
    std::optional<Ring> task_ring;
    std::optional<Ring> sample_ring;
};

class PerfBackend final : public Backend {
public:
    PerfBackend(const Plan& plan, const Target& target) : setup_(negotiate(plan, target)) {
        const RingDemand demand = demand_of(plan, setup_);
        const std::vector<int> cpus = cpus_for(plan, setup_);
        std::optional<RingSizes> sizes = first_ring_sizes(demand, locked_memory_here(cpus.size()));
        while (!std::all_of(cpus.begin(), cpus.end(),
                            [&](int cpu) { return add_cpu(plan, target, cpu, *sizes); })) {
            cpus_.clear();
            sizes = smaller_ring_sizes(*sizes, demand);
            if (!sizes) {
                throw Refusal("there is no locked memory left for its rings",
                              "Raise 'ulimit -l', or run: sudo sysctl kernel.perf_event_mlock_kb=8192");
            }
        }
        if (plan.only_counts()) return;
        setup_.stack_copy_bytes = sizes->stack_copy;
        if (std::string note = describe_shortfall(*sizes, demand); !note.empty())
            setup_.notes.push_back(note);
    }

    const Setup& setup() const override { return setup_; }

    std::vector<int> descriptors() const override {
        std::vector<int> all;
        for (const CpuEvents& cpu : cpus_) {
            if (cpu.task_ring) all.push_back(cpu.task_ring->descriptor());
            if (cpu.sample_ring) all.push_back(cpu.sample_ring->descriptor());
        }
        return all;
    }

    void drain(RecordBatch& batch) override {
        Losses seen = in_rings_;
        for (CpuEvents& cpu : cpus_) {
            drain_ring(cpu.task_ring, batch, in_rings_.task_records);
            drain_ring(cpu.sample_ring, batch, in_rings_.samples);
        }
        // A ring tells of its losses only with the next record that fits, which may never come.
        in_rings_.samples = std::max(in_rings_.samples, at_stop_.samples);
        in_rings_.task_records = std::max(in_rings_.task_records, at_stop_.task_records);
        batch.losses.samples += in_rings_.samples - seen.samples;
        batch.losses.task_records += in_rings_.task_records - seen.task_records;
    }

    void stop() override {
        for (const CpuEvents& cpu : cpus_) {
            for (const OpenEvent& event : cpu.events) {
                ::ioctl(event.descriptor.get(), PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP);
                at_stop_.samples += read_event(event.descriptor).lost;
            }
            ::ioctl(cpu.task_event.get(), PERF_EVENT_IOC_DISABLE, 0);
            at_stop_.task_records += read_event(cpu.task_event).lost;
        }
    }

    std::vector<result::Count> counts() override {
        std::vector<result::Count> counts(setup_.events.size());
        for (const CpuEvents& cpu : cpus_) {
            // An event's own enabled time also runs while the target is on other CPUs. The task event is
            // never multiplexed, so its running time is the time spent on this one.
            const Nanoseconds time_here = read_event(cpu.task_event).running;
            for (const OpenEvent& event : cpu.events) {
                const Reading reading = read_event(event.descriptor);
                result::Count& count = counts[event.index];
                count.event = event.index;
                count.value += reading.value;
                count.running += reading.running;
                count.enabled += std::max(std::min(time_here, reading.enabled), reading.running);
            }
        }
        return counts;
    }

private:
    // False where the rings do not fit in locked memory.
    bool add_cpu(const Plan& plan, const Target& target, int cpu, const RingSizes& sizes) {
        CpuEvents& here = cpus_.emplace_back();
        perf_event_attr attributes = task_attributes();
        here.task_event = open_event(attributes, target.pid, cpu);
        if (!here.task_event) throw refusal_for(errno, setup_.events.front());
        if (!plan.only_counts() && !here.task_ring.emplace(here.task_event, sizes.task_ring)) return false;

        std::map<std::pair<uint32_t, std::string>, int> leaders;
        for (size_t index = 0; index < setup_.events.size(); ++index) {
            const PlannedEvent& planned = setup_.events[index];
            const std::vector<int>& allowed = planned.event.cpus;
            if (!allowed.empty() && std::find(allowed.begin(), allowed.end(), cpu) == allowed.end()) continue;

            int& leader = leaders.try_emplace({planned.group, planned.event.pmu}, -1).first->second;
            attributes = event_attributes(planned, plan.stacks, sizes);
            if (leader >= 0) attributes.disabled = attributes.enable_on_exec = 0;  // It follows its leader.
            os::Descriptor event = open_event(attributes, target.pid, cpu, leader);
            if (!event) throw refusal_for(errno, planned);
            if (leader < 0) leader = event.get();

            if (planned.is_sampled()) {
                if (!connect_to_ring(event, here, sizes)) return false;
                decoder_.add_event(read_event(event).id, static_cast<uint16_t>(index), attributes);
            }
            here.events.push_back({static_cast<uint16_t>(index), std::move(event)});
        }
        return true;
    }

    static bool connect_to_ring(const os::Descriptor& event, CpuEvents& cpu, const RingSizes& sizes) {
        if (!cpu.sample_ring) return static_cast<bool>(cpu.sample_ring.emplace(event, sizes.sample_ring));
        if (::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, cpu.sample_ring->descriptor()) != 0) {
            throw Refusal("these events cannot share a ring (" + errno_text(errno) + ")",
                          "Collect them apart.");
        }
        return true;
    }

    void drain_ring(std::optional<Ring>& ring, RecordBatch& batch, uint64_t& lost) const {
        if (!ring) return;
        ring->read([&](std::span<const std::byte> record) { return decoder_.decode(record, batch, lost); });
    }

    Setup setup_;
    Decoder decoder_;
    std::vector<CpuEvents> cpus_;
    Losses in_rings_;  // Since the start, by the rings' records.
    Losses at_stop_;   // Since the start, by the events' own counts.
};

}  // namespace

std::unique_ptr<Backend> open(const Plan& plan, const Target& target) {
    return std::make_unique<PerfBackend>(plan, target);
}

}  // namespace sepia::collector::perf
