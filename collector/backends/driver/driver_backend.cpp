#include "collector/backends/driver/driver_backend.h"

#include <atomic>
#include <cerrno>

#include "collector/backends/driver/configuration.h"
#include "collector/backends/driver/decoder.h"
#include "collector/backends/driver/device.h"
#include "collector/backends/driver/refusals.h"
#include "collector/backends/driver/troubles.h"
#include "collector/backends/driver/watchdog_pause.h"
#include "collector/plan/branch_records.h"

namespace sepia::collector::driver {
namespace {

constexpr int kAttachTries = 5;  // It fails if the process execs at that moment.

struct Ring {
    uint32_t cpu = 0;
    os::MemoryMap memory;
    Losses reported;
};

class DriverBackend final : public Backend {
public:
    DriverBackend(const Plan& plan, const Target& target)
        : setup_{plan.events},
          list_(encode_events(plan.events)),
          device_(open_device(plan)),
          config_(configure_for(plan, device_.info)),
          decoder_(list_.plan_index, config_.stack_bytes != 0),
          only_counts_(plan.only_counts()) {
        if (target.scope == Scope::system) config_.flags |= SEPIA_SYSTEM_WIDE;
        if (target.scope == Scope::launched && !target.paused) config_.flags |= SEPIA_RESUME_ON_EXEC;
        if (records_branches(plan)) prepare_branch_records();
        configure(plan);
        map_rings();
        if (target.scope == Scope::launched) attach(target.pid);
        for (const uint32_t pid : target.processes) attach(pid);
        if (target.scope != Scope::launched && !target.paused) control(SEPIA_RESUME);
        setup_.stack_copy_bytes = config_.stack_bytes;
        setup_.task_news = TaskNews::when_drained;
    }

    const Setup& setup() const override { return setup_; }

    std::vector<int> descriptors() const override {
        return only_counts_ ? std::vector<int>() : std::vector<int>{device_.descriptor.get()};
    }

    void drain(RecordBatch& batch) override {
        if (has_stopped_) append(batch.notes, troubles());
        if (only_counts_) return;
        for (Ring& ring : rings_) drain_ring(ring, batch);
    }

    void pause() override { control(SEPIA_PAUSE); }
    void resume() override { control(SEPIA_RESUME); }
    void stop() override {
        control(SEPIA_PAUSE);
        has_stopped_ = true;
    }

    std::vector<result::Count> counts() override {
        std::vector<result::Count> totals(list_.events.size());
        std::vector<sepia_count> counts(list_.events.size());
        for (uint32_t cpu = 0; cpu < device_.info.cpu_count; ++cpu) {
            sepia_read request{.counts = reinterpret_cast<uintptr_t>(counts.data()),
                               .event_count = config_.event_count,
                               .cpu = cpu};
            if (!device_.call(SEPIA_IOC_READ, request)) {
                if (errno == ENXIO) continue;
                throw_errno("cannot read the driver's counts");
            }
            for (size_t i = 0; i < counts.size(); ++i) {
                if (counts[i].disturbed != 0) throw_disturbed();
                result::Count& total = totals[list_.plan_index[i]];
                total.event = list_.plan_index[i];
                total.value += counts[i].value;
                total.enabled += counts[i].enabled_ns;
                total.running += counts[i].running_ns;
            }
        }
        std::erase_if(totals,
                      [&](const auto& total) { return setup_.events[total.event].samples_cpu_time(); });
        return totals;
    }

private:
    [[noreturn]] static void throw_disturbed() {
        throw Error(
            "another program took the counters during the collection, so its figures are wrong. Run it again "
            "alone, or with --backend perf.");
    }

    void prepare_branch_records() {
        // An older module would blame the event.
        if (sepia_branch_info info{}; !device_.call(SEPIA_IOC_BRANCHES, info)) {
            throw Refusal("the loaded module is too old to record branches",
                          "Build and load this version's: build-driver && insmod-sep -r");
        }
        if ((device_.info.rights & SEPIA_RIGHT_KERNEL) != 0) return;
        // Each sample in the kernel would hold the user's branches before its entry, and so favour those.
        bool left_out = false;
        for (PlannedEvent& planned : setup_.events) {
            if (!planned.records_branches || !planned.event.kernel) continue;
            if (planned.event.kernel_required)
                throw Refusal("this user may not see the kernel's branches", "Run as root.");
            planned.event.kernel = false;
            left_out = true;
        }
        if (!left_out) return;
        list_ = encode_events(setup_.events);
        setup_.notes.emplace_back(
            "The kernel's branches were left out, as this user may not see them. To include them, run as "
            "root.");
    }

    void configure(const Plan& plan) {
        config_.events = reinterpret_cast<uintptr_t>(list_.events.data());
        if (device_.call(SEPIA_IOC_CONFIGURE, config_)) return;
        if (config_.refusal.reason == SEPIA_REFUSED_PERF && watchdog_is_on() && may_set_up_driver(plan)) {
            watchdog_pause_.emplace();
            setup_.notes.emplace_back(
                "The NMI watchdog was paused for this collection, as it holds the PMU. SEPIA_AUTOLOAD=0 "
                "turns this off.");
            if (device_.call(SEPIA_IOC_CONFIGURE, config_)) return;
        }
        const int error = errno;
        const size_t index = std::min<size_t>(config_.refusal.index, list_.plan_index.size() - 1);
        throw explain(config_.refusal, error, setup_.events[list_.plan_index[index]].event.name);
    }

    // A process that has just ended is no reason to refuse the others.
    void attach(uint32_t pid) {
        sepia_attach request{.pid = pid};
        for (int tries = 1; !device_.call(SEPIA_IOC_ATTACH, request) && errno != ESRCH; ++tries) {
            if (errno != EAGAIN || tries == kAttachTries) throw explain(request.refusal, errno, "");
        }
    }

    void control(sepia_command command) {
        sepia_control request{.command = command};
        if (!device_.call(SEPIA_IOC_CONTROL, request)) throw_errno("cannot pause or resume the driver");
    }

    void map_rings() {
        const size_t length = SEPIA_RING_PAGE + config_.ring_bytes;
        for (uint32_t cpu = 0; cpu < device_.info.cpu_count; ++cpu) {
            os::MemoryMap memory(device_.descriptor.get(), length, PROT_READ | PROT_WRITE, MAP_SHARED,
                                 static_cast<off_t>(cpu * length));
            if (memory) {
                rings_.push_back({cpu, std::move(memory)});
            } else if (errno != ENXIO) {
                throw Refusal("cannot map its rings (" + errno_text(errno) + ")", "Raise 'ulimit -v'.");
            }
        }
    }

    Notes troubles() const {
        std::vector<CpuReport> reports;
        reports.reserve(rings_.size());
        for (const Ring& ring : rings_)
            reports.push_back({ring.cpu, *reinterpret_cast<const sepia_ring_page*>(ring.memory.data())});
        return describe_troubles(reports);
    }

    void drain_ring(Ring& ring, RecordBatch& batch) {
        auto& page = *reinterpret_cast<sepia_ring_page*>(ring.memory.data());
        const uint64_t head = std::atomic_ref(page.head).load(std::memory_order_acquire);
        // What is there may wrap, and so come in two pieces; a record never does.
        for (uint64_t tail = page.tail; tail != head;) {
            const size_t offset = tail & (config_.ring_bytes - 1);
            const size_t length = std::min<uint64_t>(head - tail, config_.ring_bytes - offset);
            const size_t used =
                decoder_.decode({ring.memory.data() + SEPIA_RING_PAGE + offset, length}, ring.cpu, batch);
            tail += used;
            std::atomic_ref(page.tail).store(tail, std::memory_order_release);
            if (used < length) break;
        }
        const Losses lost{std::atomic_ref(page.lost_samples), std::atomic_ref(page.lost_records)};
        batch.losses +=
            {lost.samples - ring.reported.samples, lost.task_records - ring.reported.task_records};
        ring.reported = lost;
    }

    Setup setup_;
    EventList list_;
    std::optional<WatchdogPause> watchdog_pause_;  // Ends after the device is closed and unmapped.
    Device device_;
    sepia_config config_;
    Decoder decoder_;
    bool only_counts_;
    bool has_stopped_ = false;
    std::vector<Ring> rings_;
};

}  // namespace

std::unique_ptr<Backend> open(const Plan& plan, const Target& target) {
    for (const PlannedEvent& planned : plan.events) {
        if (planned.event.trace)
            throw Refusal("only the kernel can count " + planned.event.name, "Use --backend perf.");
    }
    // With no PMU a plan holds the kernel's clock, which is not the reason to give.
    if (!plan.events.front().event.registers) require_pmu();
    if (target.scope == Scope::cgroup) throw Refusal("it cannot follow a cgroup", "Use --backend perf.");
    require_unshared_pmu();
    return std::make_unique<DriverBackend>(plan, target);
}

}  // namespace sepia::collector::driver
