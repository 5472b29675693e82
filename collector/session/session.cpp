#include "collector/session/session.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "common/os/scheduling.h"

namespace sepia::collector {
namespace {

constexpr Nanoseconds kReviewInterval = 100 * kMillisecond;
constexpr Nanoseconds kFrequentDrains = 10 * kMillisecond;

uint64_t size_of(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

}  // namespace

Session::Session(const Schedule& schedule, std::string part_path, Parts parts)
    : schedule_(schedule), part_path_(std::move(part_path)), parts_(parts), paused_(schedule.start_paused) {
    metered_ = parts_.meter.start();
    parts_.energy.set_paused(paused_);
    if (paused_) records_.push_back({.change = PauseRecord{}});
    const uint64_t frequency = parts_.backend.setup().events.front().frequency;
    if (schedule.continuous && frequency != 0) budget_.emplace(schedule.continuous->cpu_budget, frequency);
}

void Session::run() {
    std::vector<pollfd> watched{{parts_.supervisor.descriptor(), POLLIN, 0},
                                {parts_.control.descriptor(), POLLIN, 0}};
    for (const int descriptor : parts_.backend.descriptors()) watched.push_back({descriptor, POLLIN, 0});
    if (watched.size() > 2) os::ask_for_prompt_wakeups();
    watched.push_back({parts_.inbox.descriptor(), POLLIN, 0});

    while (!is_over()) {
        wait_for_drain(watched);
        for (pollfd& entry : watched) {
            if ((entry.revents & (POLLHUP | POLLERR)) != 0) entry.fd = -1;  // It would stay ready for ever.
        }
        drain();
        if (watched[0].revents != 0) {
            parts_.processes.starvation().read_launched();
            parts_.supervisor.handle_signals();
        }
        if (watched[1].revents != 0)
            parts_.control.serve([this](const auto& request) { return obey(request); });
        follow_schedule(os::now());
    }
    parts_.backend.stop();
    drain(PartEnd{take_active_time()});
}

bool Session::is_over() const {
    return stopping_ || parts_.supervisor.is_over() || parts_.meter.targets_ended() ||
           parts_.pipeline.failed();
}

Nanoseconds Session::next_drain() const {
    Nanoseconds until = std::min(next_review_, parts_.processes.next_drain());
    if (!schedule_.continuous && parts_.pipeline.wants_frequent_batches(os::now()))
        until = std::min(until, os::now() + kFrequentDrains);
    for (const auto& after : {schedule_.resume_after, schedule_.duration}) {
        if (after) until = std::min(until, start_ + *after);
    }
    return until;
}

void Session::wait_for_drain(std::vector<pollfd>& watched) {
    for (const Nanoseconds due = next_drain();;) {
        const Nanoseconds until = std::min(due, parts_.processes.next_look());
        const Nanoseconds milliseconds =
            (until - std::min(until, os::now()) + kMillisecond - 1) / kMillisecond;
        const int ready = ::poll(watched.data(), watched.size(), static_cast<int>(milliseconds));
        if (os::now() >= parts_.processes.next_look()) parts_.processes.look();
        if (ready != 0 || os::now() >= due) return;
    }
}

void Session::drain(std::optional<PartEnd> part_end) {
    RecordBatch& batch = begun_ ? *begun_ : begun_.emplace(parts_.pipeline.empty_batch());
    const size_t earlier_samples = batch.samples.size();
    batch.horizon = os::now();
    parts_.backend.drain(batch);
    parts_.processes.drain(batch, part_end.has_value());
    const bool is_last = part_end && part_end->is_last;
    const Inbox::News news = parts_.inbox.drain(batch, is_last);
    if (!is_last) heed(news);
    parts_.energy.drain(batch, part_end.has_value());
    batch.tasks.insert(batch.tasks.end(), records_.begin(), records_.end());
    if (const auto verdict = budget_ && part_end ? budget_->verdict(usage()) : std::nullopt)
        notes_.push_back(*verdict);
    append(batch.notes, notes_);
    records_.clear();
    notes_.clear();
    batch.part_end = part_end;
    samples_ += batch.samples.size() - earlier_samples;
    task_records_ += batch.tasks.size();
    lost_samples_ += batch.losses.samples;
    if (parts_.pipeline.can_wait(batch)) return;
    parts_.pipeline.submit(std::move(batch));
    begun_.reset();
}

void Session::follow_schedule(Nanoseconds now) {
    if (schedule_.resume_after && now - start_ >= *schedule_.resume_after) {
        schedule_.resume_after.reset();
        set_paused(false);
    }
    stopping_ |= schedule_.duration && now - start_ >= *schedule_.duration;
    if (now < next_review_ || is_over()) return;

    next_review_ = now + kReviewInterval;
    parts_.meter.watch();
    parts_.processes.starvation().read_if_due();
    if (schedule_.data_limit && size_of(part_path_) >= *schedule_.data_limit) {
        stopping_ = true;
        notes_.push_back(
            fmt::format("Collection stopped after {:.1f} s, when the result reached --data-limit. "
                        "Raise that, or lower -F, to cover the whole run.",
                        to_seconds(now - start_)));
    }
    if (budget_) hold_budget();
    if (schedule_.continuous && now - part_start_ >= schedule_.continuous->interval) {
        part_start_ = now - (now - part_start_) % schedule_.continuous->interval;
        drain(PartEnd{take_active_time(), false});
    }
}

CpuBudget::Usage Session::usage() const {
    return {os::now(), os::read_clock(CLOCK_PROCESS_CPUTIME_ID) + *parts_.backend.setup().helpers_cpu_time,
            samples_, task_records_};
}

void Session::hold_budget() {
    const auto frequency = budget_->review(usage());
    if (!frequency) return;
    if (parts_.backend.set_frequency(*frequency)) {
        notes_.push_back(fmt::format("The rate was set to {} Hz for the sake of --cpu-budget.", *frequency));
    } else {
        budget_->keep_rate();
    }
}

void Session::set_paused(bool paused) {
    // Even where nothing changes here: the target may have paused itself.
    records_.push_back({.time = os::now(), .change = PauseRecord{paused}});
    paused_ = paused;
    parts_.energy.set_paused(paused);
    pause_backend(paused && !parts_.inbox.needs_backend_running());
}

void Session::pause_backend(bool paused) {
    if (paused == backend_paused_) return;
    if (paused) parts_.backend.pause();
    active_time_ = take_active_time();
    backend_paused_ = paused;
    parts_.processes.starvation().set_paused(paused);
    if (!paused) parts_.backend.resume();
    parts_.inbox.set_backend_paused(paused);
}

void Session::heed(const Inbox::News& news) {
    paused_ = news.paused.value_or(paused_);
    parts_.energy.set_paused(paused_);
    pause_backend(paused_ && !parts_.inbox.needs_backend_running());
    parts_.inbox.acknowledge();
    stopping_ |= news.detached;
}

CpuTime Session::take_active_time() {
    const CpuTime earlier = std::exchange(metered_, parts_.meter.read());
    return std::exchange(active_time_, {}) + (backend_paused_ ? CpuTime{} : metered_.since(earlier));
}

std::string Session::obey(const ControlRequest& request) {
    const double elapsed = to_seconds(os::now() - start_);
    switch (request.action) {
        case ControlAction::pause:
        case ControlAction::resume:
            schedule_.resume_after.reset();
            set_paused(request.action == ControlAction::pause);
            break;
        case ControlAction::mark:
            ++marks_;
            records_.push_back(
                {.time = os::now(),
                 .change = MarkRecord{request.mark_name.empty() ? fmt::format("mark {}", marks_)
                                                                : request.mark_name}});
            return fmt::format("marked at {:.3f} s", elapsed);
        case ControlAction::stop:
            stopping_ = true;
            break;
        case ControlAction::status:
            break;
    }
    return fmt::format("{} at {:.3f} s, with {} samples and {} lost; the collector is process {}",
                       stopping_ ? "stopping"
                       : paused_ ? "paused"
                                 : "running",
                       elapsed, samples_, lost_samples_, ::getpid());
}

}  // namespace sepia::collector
