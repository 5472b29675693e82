#include "collector/processes/process_watch.h"

#include <algorithm>
#include <iterator>

#include "collector/processes/arguments.h"
#include "collector/target/scope.h"
#include "common/os/files.h"

namespace sepia::collector {
namespace {

// An exec is announced before its arguments are in place. The mappings that follow mostly wake us again.
constexpr Nanoseconds kUntilArguments = kMillisecond;
constexpr unsigned kMostTries = 40;

// Where nothing wakes us, we look often for as long as processes keep coming.
constexpr Nanoseconds kBetweenBusyLooks = 4 * kMillisecond;
constexpr Nanoseconds kBetweenQuietLooks = 100 * kMillisecond;
constexpr Nanoseconds kQuietPerPause = 50;
constexpr Nanoseconds kTimePerCostOfLook = 50;

Nanoseconds pause_after(Nanoseconds quiet) {
    return std::clamp(quiet / kQuietPerPause, kBetweenBusyLooks, kBetweenQuietLooks);
}

template <class Record>
void move_all(std::vector<Record>& from, std::vector<Record>& to) {
    std::ranges::move(from, std::back_inserter(to));
    from.clear();
}

}  // namespace

ProcessWatch::ProcessWatch(Settings settings)
    : settings_(std::move(settings)), starvation_(settings_.target) {
    const Target& target = settings_.target;
    if (!settings_.news) return;
    if (target.scope == Scope::launched) {
        pending_.changes.push_back(
            {ProcessRecord::Kind::launched, os::now(), static_cast<uint32_t>(target.pid),
             static_cast<uint32_t>(::getpid()), os::base_name(target.program),
             settings_.arguments.are_stored ? words_of_command(settings_.command) : ""});
    }
    if (settings_.news == TaskNews::of_sampled) {
        poll_.emplace(target.scope == Scope::launched ? std::vector<uint32_t>(1, target.pid)
                                                      : running_processes(target),
                      settings_.arguments);
        next_look_ = 0;
        last_change_ = os::now();
    }
}

void ProcessWatch::read_awaited() {
    for (auto entry = awaited_.begin(); entry != awaited_.end();) {
        auto record = read_arguments(entry->first, settings_.arguments);
        const bool is_early = record && record->words.empty() && settings_.arguments.allows(record->user);
        if (record && !is_early) pending_.arguments.push_back(std::move(*record));
        entry = is_early && ++entry->second < kMostTries ? std::next(entry) : awaited_.erase(entry);
    }
    next_look_ = awaited_.empty() || settings_.is_frugal ? UINT64_MAX : os::now() + kUntilArguments;
}

void ProcessWatch::look() {
    if (!poll_) return read_awaited();
    const Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (poll_->look(pending_)) last_change_ = os::now();
    const Nanoseconds cost = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    const Nanoseconds now = os::now();
    next_look_ = now + std::max(settings_.is_frugal ? kBetweenQuietLooks : pause_after(now - last_change_),
                                cost * kTimePerCostOfLook);
}

void ProcessWatch::drain(RecordBatch& batch, bool ends_part) {
    const bool reads_arguments = settings_.arguments.are_stored && (settings_.news == TaskNews::prompt ||
                                                                    settings_.news == TaskNews::when_drained);
    for (const TaskRecord& record : batch.tasks) {
        if (!reads_arguments || !std::holds_alternative<ExecRecord>(record.change)) continue;
        awaited_[record.pid] = 0;
        if (static_cast<pid_t>(record.pid) != settings_.target.pid) last_change_ = batch.horizon;
    }
    if (!awaited_.empty() || (poll_ && ends_part)) look();
    for (const TaskRecord& record : batch.tasks) {
        starvation_.see(record);
        if (std::holds_alternative<ExitRecord>(record.change)) awaited_.erase(record.tid);
    }
    if (settings_.news == TaskNews::when_drained && !settings_.is_frugal)
        next_drain_ = batch.horizon + pause_after(batch.horizon - last_change_);
    move_all(pending_.changes, batch.processes.changes);
    move_all(pending_.arguments, batch.processes.arguments);
    if (ends_part) batch.processes.starvation = starvation_.take();
}

}  // namespace sepia::collector
