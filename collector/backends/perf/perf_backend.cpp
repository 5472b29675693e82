#include "collector/backends/perf/perf_backend.h"

#include "collector/backends/perf/closed_programs.h"
#include "collector/backends/perf/demand.h"
#include "collector/backends/perf/event_set.h"
#include "collector/backends/perf/kernel_events.h"
#include "collector/backends/perf/negotiate.h"
#include "collector/backends/perf/roaming_rings.h"
#include "collector/backends/perf/target_processes.h"
#include "common/os/processes.h"

namespace sepia::collector::perf {
namespace {

// In periods. It is wall time, so it allows for a busy machine.
constexpr uint64_t kShortLife = 50;
constexpr int kAttachAttempts = 4;
constexpr uint64_t kSparseness = 16;
constexpr size_t kMostSparseEvents = 1024;

class PerfBackend final : public Backend {
public:
    PerfBackend(const Plan& plan, const Target& target, SampleTaker* taker)
        : target_(target), stacks_(plan.stacks), taker_(taker), subjects_(target) {
        Granted granted = negotiate(plan, subjects_);
        setup_ = std::move(granted.setup);
        const bool has_kernel_events =
            std::any_of(setup_.events.begin(), setup_.events.end(), KernelEvents::takes);
        if (taker_ != nullptr) {
            rings_ = map_task_rings(ring_share_of(plan, target), demand_of(plan, setup_.events));
        } else if (!plan.only_counts() || has_kernel_events) {
            const RingDemand demand = demand_of(plan, setup_.events);
            rings_ = map_rings(ring_share_of(plan, target), demand);
            setup_.stack_copy_bytes = rings_.layout.sizes.stack_copy;
            if (std::string note = describe_shortfall(rings_.layout.sizes, demand); !note.empty())
                setup_.notes.push_back(note);
        }
        if (has_kernel_events) kernel_events_.emplace(plan, target, setup_);
        events_ = setup_.events;
        counts_.resize(events_.size());
        samples_whole_cpus_ = granted.needs_whole_cpus;
        open_all();
        if (taker_ == nullptr &&
            std::ranges::any_of(rings_.by_cpu, [](const auto& entry) { return !entry.second.samples; }) &&
            std::ranges::any_of(events_, uses_sample_ring))
            roaming_.emplace(rings_, subjects_, events_.front().event.kernel && !events_.front().event.trace);
        if (samples_whole_cpus_) {
            processes_.emplace();
            if (target.scope == Scope::launched) processes_->add(target.pid, 1);
            for (const uint32_t pid : target.processes) processes_->add(pid, os::threads_of(pid).size());
        } else if (target.scope == Scope::launched && may_go_to_whole_cpus(plan) && samples_only_cpu_time() &&
                   events_.front().frequency != 0) {
            processes_.emplace(kShortLife * kSecond / events_.front().frequency).add(target.pid, 1);
        }
    }

    const Setup& setup() const override { return setup_; }

    std::vector<int> descriptors() const override {
        std::vector<int> all = kernel_events_ ? kernel_events_->descriptors() : std::vector<int>();
        for (const auto& [cpu, pair] : rings_.by_cpu) {
            all.push_back(pair.tasks.descriptor());
            if (rings_.layout.by_cpu.at(cpu).sample_ring != 0) all.push_back(pair.samples->descriptor());
        }
        if (roaming_) all.push_back(roaming_->descriptor());
        return all;
    }

    void drain(RecordBatch& batch) override {
        const Losses before = known_losses();
        for (auto& [cpu, pair] : rings_.by_cpu) {
            pair.tasks.read([&, cpu = cpu](auto bytes) {
                if (!roaming_ || !perf_records::record_in(bytes).is_sample())
                    return decoder_.decode(bytes, batch, in_rings_.task_records);
                roaming_->see_tick(cpu, target_.paused);
                return true;
            });
        }
        batch.sort_by_time();
        for (const TaskRecord& record : batch.tasks) {
            closed_programs_.apply(record, batch.notes);
            if (processes_) processes_->apply(record);
        }
        for (auto& [cpu, pair] : rings_.by_cpu) {
            if (!pair.samples) continue;
            pair.samples->read([&](auto bytes) {
                if (samples_whole_cpus_) {
                    const perf_records::Record record = perf_records::record_in(bytes);
                    if (is_strangers(record)) return kCommonLayout.time_of(record) <= batch.horizon;
                }
                return decoder_.decode(bytes, batch, in_rings_.samples);
            });
        }
        if (taker_ != nullptr) taker_->take_samples(batch, samples_whole_cpus_ ? &*processes_ : nullptr);
        if (processes_) processes_->forget_ended(batch.horizon);
        if (kernel_events_) kernel_events_->drain(batch);
        adapt(batch);
        if (roaming_ && stopped_) roaming_->add_warning(batch.horizon, batch.notes);
        by_events_ += std::exchange(of_closed_events_, {});
        batch.losses.samples += known_losses().samples - before.samples;
        batch.losses.task_records += known_losses().task_records - before.task_records;
    }

    void pause() override {
        set_sparse(false);
        target_.paused = true;
        measuring_.disable();
        if (kernel_events_) kernel_events_->disable();
    }

    void resume() override {
        target_.paused = false;
        measuring_.enable();
        if (kernel_events_) kernel_events_->enable();
    }

    // Inherited events keep the period that they were opened with, so it takes new ones.
    bool set_frequency(uint64_t samples_per_second) override {
        if (!samples_only_cpu_time()) return false;
        set_sparse(false);
        for (PlannedEvent& planned : events_) {
            planned.frequency = samples_per_second;
            if (planned.period != 0) planned.period = clock_period(samples_per_second);
        }
        return try_measuring(present_target());
    }

    // The usual events are only turned off, so that each new thread still inherits them.
    void set_sparse(bool is_sparse) override {
        if (!is_sparse) {
            if (!sparse_) return;
            sparse_->disable();
            measuring_.enable();
            sparse_.reset();
            return;
        }
        if (sparse_ || stopped_ || target_.paused || roaming_ || samples_whole_cpus_ ||
            !samples_only_cpu_time())
            return;
        std::vector<PlannedEvent> events = events_;
        for (PlannedEvent& planned : events) planned.period = clock_period(planned.frequency) * kSparseness;
        try {
            const Subjects threads(present_target());
            if (threads.ids().size() * rings_.by_cpu.size() > kMostSparseEvents) return;
            sparse_ = EventSet::for_events(events, stacks_, threads, false, {rings_, decoder_, taker_});
        } catch (const Refusal&) {
            return;
        }
        measuring_.disable();
        sparse_->enable();
    }

    void stop() override {
        stopped_ = true;
        close_all();
    }

    std::vector<result::Count> counts() override {
        if (kernel_events_) kernel_events_->add_counts(counts_);
        std::vector<result::Count> counts;
        if (samples_whole_cpus_) return counts;  // They would include other programs'.
        for (result::EventId id = 0; id < events_.size(); ++id) {
            counts_[id].event = id;
            if (!events_[id].samples_cpu_time()) counts.push_back(counts_[id]);
        }
        return counts;
    }

private:
    bool samples_only_cpu_time() const {
        return std::all_of(events_.begin(), events_.end(),
                           [](const auto& event) { return event.samples_cpu_time(); });
    }

    Target present_target() const {
        Target now = samples_whole_cpus_ ? Target{.scope = Scope::system} : target_;
        if (now.scope == Scope::launched) {
            // The collector adopts the child's orphans, so all of the family descend from it.
            now = {.scope = Scope::processes,
                   .processes = os::with_descendants({static_cast<uint32_t>(::getpid())})};
            now.processes.erase(now.processes.begin());
        } else if (now.scope == Scope::processes) {
            now.processes = os::with_descendants(now.processes);
        }
        return now;
    }

    // A ring tells of its losses only with the next record that fits, which may never come.
    Losses known_losses() const {
        return {std::max(in_rings_.samples, by_events_.samples),
                std::max(in_rings_.task_records, by_events_.task_records)};
    }

    bool is_strangers(const perf_records::Record& record) const {
        return record.is_sample() && !processes_->has(kCommonLayout.thread_of(record).pid);
    }

    void open_all() {
        const Subjects everyone(Target{.scope = Scope::system});
        // A thread that starts meanwhile may or may not have inherited the events, so only a quiet pass is
        // exact.
        for (int attempt = 1;; ++attempt) {
            tasks_ = EventSet::for_tasks(subjects_, rings_);
            measuring_ = EventSet::for_events(events_, stacks_, samples_whole_cpus_ ? everyone : subjects_,
                                              !target_.paused, {rings_, decoder_, taker_});
            if (kernel_events_) kernel_events_->open(subjects_, target_.paused);
            if (target_.scope != Scope::processes) break;
            Subjects now(target_);
            const auto& known = subjects_.ids();
            if (std::all_of(now.ids().begin(), now.ids().end(),
                            [&](int id) { return std::count(known.begin(), known.end(), id); }))
                break;
            if (attempt == kAttachAttempts) {
                setup_.notes.emplace_back(
                    "Threads kept starting while Sepia attached, and some of those may be missing.");
                break;
            }
            tasks_ = {};
            measuring_ = {};
            subjects_ = std::move(now);
        }
        if (target_.scope == Scope::launched && !samples_whole_cpus_) return;
        if (target_.scope != Scope::launched) tasks_.enable();
        if (!target_.paused) resume();
    }

    void close_measuring() {
        sparse_.reset();
        measuring_.disable();
        measuring_.add_counts(counts_);
        of_closed_events_.samples += measuring_.lost();
        measuring_ = {};
    }

    void close_all() {
        if (kernel_events_) kernel_events_->close();
        close_measuring();
        of_closed_events_.task_records += tasks_.lost();
        tasks_ = {};
    }

    // Leaves things as they are where the kernel refuses.
    bool try_measuring(const Target& target) {
        try {
            EventSet opened =
                EventSet::for_events(events_, stacks_, Subjects(target), false, {rings_, decoder_, taker_});
            close_measuring();
            measuring_ = std::move(opened);
        } catch (const Refusal&) {
            return false;
        }
        if (!target_.paused) measuring_.enable();
        return true;
    }

    void adapt(RecordBatch& batch) {
        if (stopped_) return;
        if (roaming_) roaming_->follow(measuring_, batch.horizon);
        if (processes_ && !samples_whole_cpus_ && processes_->has_many_short_tasks()) {
            samples_whole_cpus_ = try_measuring({.scope = Scope::system});
            if (samples_whole_cpus_) {
                batch.notes.emplace_back(
                    "The target runs many short processes or threads, so Sepia went over to sampling whole "
                    "CPUs, and kept the target's samples alone. Other programs were interrupted too. "
                    "--no-whole-cpus forbids that.");
            } else {
                processes_.reset();
            }
        }
        if (subjects_.were_replaced(target_)) {
            close_all();
            try {
                subjects_ = Subjects(target_);
                open_all();
            } catch (const Refusal&) {
                // It has gone again. The next one of its name gets its turn.
            }
        }
    }

    Target target_;
    result::StackMode stacks_;
    SampleTaker* taker_;  // Or null.
    Subjects subjects_;
    Setup setup_;
    std::vector<PlannedEvent> events_;  // At their present rate.
    Rings rings_;
    Decoder decoder_;
    EventSet tasks_;
    EventSet measuring_;
    std::optional<EventSet> sparse_;  // While it stands in for that.
    std::optional<RoamingRings> roaming_;
    std::optional<KernelEvents> kernel_events_;
    std::vector<result::Count> counts_;  // Of the events that were closed.

    ClosedPrograms closed_programs_;
    std::optional<TargetProcesses> processes_;
    bool samples_whole_cpus_ = false;
    bool stopped_ = false;

    Losses in_rings_;          // Since the start, by the rings' records.
    Losses by_events_;         // Since the start, by the events' own counts.
    Losses of_closed_events_;  // Not yet in that.
};

}  // namespace

std::unique_ptr<Backend> open(const Plan& plan, const Target& target) {
    return std::make_unique<PerfBackend>(plan, target, nullptr);
}

std::unique_ptr<Backend> open_with(SampleTaker& taker, const Plan& plan, const Target& target) {
    return std::make_unique<PerfBackend>(plan, target, &taker);
}

}  // namespace sepia::collector::perf
