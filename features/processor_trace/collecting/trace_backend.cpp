#include "features/processor_trace/collecting/trace_backend.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include "arch/time_stamp.h"
#include "collector/backends/perf/closed_programs.h"
#include "collector/backends/perf/event_set.h"
#include "collector/backends/perf/refusals.h"
#include "features/processor_trace/collecting/address_filters.h"
#include "features/processor_trace/collecting/aux_buffer.h"

namespace sepia::collector::pt {
namespace {

constexpr uint32_t kTaskRingBytes = 64 << 10;
constexpr uint32_t kLargestBuffer = 32 << 20;
constexpr uint32_t kSmallestBuffer = 64 << 10;
constexpr uint64_t kAllBuffersBytes = 512 << 20;
constexpr int kClockReadings = 3;

class TraceBackend final : public Backend {
public:
    TraceBackend(const Plan& plan, const Target& target)
        : setup_{.events = plan.events}, pmu_(find_trace_pmu()), trace_(std::make_shared<Trace>(pmu_.trace)) {
        trace_->limit = plan.trace_limit;
        const std::vector<int> cpus = pmu::online_cpus();
        for (const int cpu : cpus) {
            perf::CpuRings rings{perf::map_ring(cpu, kTaskRingBytes, 1)};
            if (!rings.tasks) throw perf::no_locked_memory();
            task_rings_.by_cpu.emplace(cpu, std::move(rings));
        }
        map_buffers(cpus);
        const AddressFilters filters =
            plan.regions.empty() ? AddressFilters{} : filters_for(plan.regions, target, pmu_.filters);
        explain(filters);

        const perf::Subjects subjects(target);
        tasks_ = perf::EventSet::for_tasks(subjects, task_rings_);
        for (const int id : subjects.ids()) {
            for (const AuxBuffer& buffer : buffers_)
                open_event(subjects, id, buffer, filters.text, target.paused);
        }
        read_clocks();
        is_paused_ = target.paused;
        if (target.scope == Scope::launched) return;
        tasks_.enable();
        if (!is_paused_) control(PERF_EVENT_IOC_ENABLE);
    }

    const Setup& setup() const override { return setup_; }

    std::vector<int> descriptors() const override {
        std::vector<int> all;
        for (const auto& [cpu, rings] : task_rings_.by_cpu) all.push_back(rings.tasks.descriptor());
        for (const AuxBuffer& buffer : buffers_) all.push_back(buffer.ring().descriptor());
        return all;
    }

    void drain(RecordBatch& batch) override {
        for (auto& [cpu, rings] : task_rings_.by_cpu)
            rings.tasks.read(
                [&](auto bytes) { return decoder_.decode(bytes, batch, batch.losses.task_records); });
        batch.sort_by_time();
        for (const TaskRecord& record : batch.tasks) closed_programs_.apply(record, batch.notes);
        if (!trace_) return;

        const bool was_cut = trace_->was_cut;
        bool ran_full = false;
        for (AuxBuffer& buffer : buffers_) ran_full |= buffer.drain(*trace_, batch.losses);
        if (!was_cut) read_clocks();
        if (trace_->was_cut && !was_cut) control(PERF_EVENT_IOC_DISABLE);
        if (ran_full && !is_paused_ && !has_stopped_) resume();
        if (has_stopped_) batch.processor_trace = std::move(trace_);
    }

    void pause() override {
        is_paused_ = true;
        control(PERF_EVENT_IOC_DISABLE);
    }

    void resume() override {
        is_paused_ = false;
        if (trace_ && !trace_->was_cut) control(PERF_EVENT_IOC_ENABLE);
    }

    // Turning an event off is what announces its last packets.
    void stop() override {
        has_stopped_ = true;
        control(PERF_EVENT_IOC_DISABLE);
    }

    std::vector<result::Count> counts() override { return {}; }

private:
    void map_buffers(const std::vector<int>& cpus) {
        const uint64_t wanted =
            std::min<uint64_t>({kLargestBuffer, kAllBuffersBytes / cpus.size(), trace_->limit});
        for (uint32_t size = std::bit_floor(std::max<uint64_t>(wanted, kSmallestBuffer));
             size >= kSmallestBuffer; size /= 2) {
            buffers_.clear();
            const auto map = [&](int cpu) {
                return static_cast<bool>(buffers_.emplace_back(pmu_, cpu, size));
            };
            if (std::ranges::all_of(cpus, map)) return;
        }
        throw perf::no_locked_memory();
    }

    void explain(const AddressFilters& filters) {
        trace_->is_filtered = !filters.text.empty();
        if (trace_->is_filtered) {
            setup_.notes.emplace_back(
                "The CPU traced only the region's own code. What that calls is counted and timed, but not "
                "looked "
                "into: name it with --region too, or trace everything with --duration.");
        } else if (!filters.why_not.empty()) {
            setup_.notes.push_back(fmt::format(
                "All code was traced, and the region picked out afterwards, because {}.", filters.why_not));
        }
    }

    void open_event(const perf::Subjects& subjects, int id, const AuxBuffer& buffer,
                    const std::string& filters, bool is_paused) {
        os::Descriptor event = subjects.open(pmu_.attributes(), id, buffer.cpu(), !is_paused);
        if (!event && errno == ESRCH) return;
        if (!event) throw perf::refusal_for(errno, {.event = {.name = kPmu, .kernel = false}});
        perf::send_to(buffer.ring(), event);
        if (!filters.empty() && ::ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, filters.c_str()) != 0) {
            throw Refusal("the kernel refuses the address filters (" + errno_text(errno) + ")",
                          "Trace everything with --duration, in place of --region.");
        }
        events_.push_back(std::move(event));
    }

    void control(unsigned long request) {
        for (const os::Descriptor& event : events_) ::ioctl(event.get(), request, 0);
    }

    // The pair that was read most closely together, as an interrupt may come between the two.
    void read_clocks() {
        std::tuple<uint64_t, uint64_t, Nanoseconds> best{UINT64_MAX, 0, 0};
        for (int reading = 0; reading < kClockReadings; ++reading) {
            const uint64_t before = sepia_ordered_time_stamp();
            const Nanoseconds time = os::now();
            const uint64_t taken = sepia_ordered_time_stamp() - before;
            best = std::min(best, {taken, before + taken / 2, time});
        }
        trace_->clock.add_reading(std::get<1>(best), std::get<2>(best));
    }

    Setup setup_;
    TracePmu pmu_;
    std::shared_ptr<Trace> trace_;
    perf::Rings task_rings_;
    perf::EventSet tasks_;
    perf::Decoder decoder_;
    perf::ClosedPrograms closed_programs_;
    std::vector<AuxBuffer> buffers_;
    std::vector<os::Descriptor> events_;
    bool is_paused_ = false;
    bool has_stopped_ = false;
};

}  // namespace

std::unique_ptr<Backend> open_backend(const Plan& plan, const Target& target) {
    try {
        return std::make_unique<TraceBackend>(plan, target);
    } catch (const Refusal& refusal) {
        throw Error(fmt::format("cannot trace: {}. {}", refusal.what(), refusal.fix()));
    }
}

}  // namespace sepia::collector::pt
