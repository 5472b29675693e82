#include "collector/backends/timer/sampler_host.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>

#include "common/os/capabilities.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"

namespace sepia::collector::timer {
namespace {

constexpr int kMillisecondsBetweenGatherings = 20;
constexpr size_t kBytesWorthHurrying = 128 << 10;

// Yama lets only its ancestors trace a process, and the collector is the only one of ours.
bool must_trace_from_the_collector(const PtraceSampler::Settings& settings) {
    return settings.is_launched && os::read_number("/proc/sys/kernel/yama/ptrace_scope").value_or(0) > 0 &&
           !os::has_capability(CAP_SYS_PTRACE);
}

// The job's signals are not for this process, and it must keep no pipe, terminal or mount in use.
void leave_the_job(int link) {
    ::setsid();
    ::prctl(PR_SET_NAME, "sepia-tracer");
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
    for (const std::string& name : os::list_directory("/proc/self/fd")) {
        const int descriptor = text::parse_integer<int>(name).value_or(link);
        if (descriptor != link) ::close(descriptor);
    }
    [[maybe_unused]] const int ignored = ::chdir("/");
}

// A tracer turns off the SIGCHLD for stops in its whole process, and job control needs this one.
void announce_stop_of(uint32_t command) {
    if (os::has_untaken_stop(command)) ::kill(::getpid(), SIGCHLD);
}

}  // namespace

SamplerHost::SamplerHost(const PtraceSampler::Settings& settings, SamplerOrders orders)
    : command_(settings.is_launched ? settings.roots.front() : 0), orders_(orders) {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        throw_errno("cannot start the sampler");
    link_.emplace(os::Descriptor(ends[0]));
    // Made here, as it must see the target's clocks before a launched one is released.
    auto sampler = std::make_unique<PtraceSampler>(settings, orders);
    const bool wants_process = settings.agents == nullptr && !must_trace_from_the_collector(settings);
    thread_ = std::thread([this, sampler = std::move(sampler), end = ends[1], wants_process] {
        run(*sampler, os::Descriptor(end), wants_process);
    });
    has_started_.wait(false);  // So that the fork finds no lock held by this thread.
}

// As the child of this thread, the process is hidden from the first one, which waits for the target's.
void SamplerHost::run(PtraceSampler& sampler, os::Descriptor samplers_end, bool wants_process) {
    const pid_t process = wants_process ? ::fork() : -1;
    if (process == 0) {
        leave_the_job(samplers_end.get());
        sampler.run(SamplerLink(std::move(samplers_end)), true);
        ::_exit(0);
    }
    std::thread in_collector;
    if (process < 0) {
        in_collector = std::thread([&] { sampler.run(SamplerLink(std::move(samplers_end)), false); });
    } else {
        samplers_end.close();
    }

    std::unique_lock lock(mutex_);
    process_ = std::max(process, 0);
    has_started_ = true;
    has_started_.notify_one();
    pollfd watched{link_->descriptor(), POLLIN, 0};
    pollfd closed{link_->descriptor(), POLLRDHUP, 0};
    while (!totals_) {
        // Every wake-up takes a CPU from somebody, so it waits for several samples unless they fill the
        // socket.
        const bool rests = gather() < kBytesWorthHurrying && !is_stopping_;
        if (totals_) break;
        lock.unlock();
        if (rests) ::poll(&closed, 1, kMillisecondsBetweenGatherings);
        ::poll(&watched, 1, -1);
        lock.lock();
    }
    read_cpu_time();
    process_ = 0;
    if (process < 0) in_collector.join();
    if (process > 0 && !totals_->lingers) ::waitpid(process, nullptr, 0);
}

size_t SamplerHost::gather() {
    size_t bytes = 0;
    while (std::optional<SamplerLink::Message> message = link_->receive()) {
        if (const auto* missed = std::get_if<MissedTime>(&*message)) missed_.push_back(*missed);
        if (const auto* totals = std::get_if<SamplerTotals>(&*message)) totals_ = *totals;
        if (auto* seen = std::get_if<Observation>(&*message)) {
            bytes += seen->payload.size();
            observations_.push_back(std::move(*seen));
        }
    }
    if (link_->is_closed() && !totals_) {
        constexpr std::string_view kKilled = "its process, sepia-tracer, was killed";
        kKilled.copy(totals_.emplace().failure, kKilled.size());
    }
    return bytes;
}

void SamplerHost::send_orders() {
    link_->queue(orders_);
    link_->flush();
}

void SamplerHost::set_paused(bool paused) {
    const std::lock_guard lock(mutex_);
    orders_.is_paused = paused;
    send_orders();
}

void SamplerHost::set_interval(Nanoseconds interval) {
    const std::lock_guard lock(mutex_);
    orders_.interval = interval;
    send_orders();
}

void SamplerHost::stop() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(mutex_);
        is_stopping_ = true;
        ::shutdown(link_->descriptor(), SHUT_WR);
    }
    thread_.join();
}

void SamplerHost::take(Nanoseconds horizon, std::vector<Observation>& into) {
    const std::lock_guard lock(mutex_);
    gather();
    if (process_ == 0 && command_ != 0) announce_stop_of(command_);
    if (totals_ && totals_->failure[0] != '\0')
        throw Error(std::string("the timer backend cannot go on sampling: ") + totals_->failure);
    const auto later = std::stable_partition(observations_.begin(), observations_.end(),
                                             [&](const Observation& seen) { return seen.time <= horizon; });
    std::move(observations_.begin(), later, std::back_inserter(into));
    observations_.erase(observations_.begin(), later);
}

void SamplerHost::read_cpu_time() {
    clockid_t clock{};
    if (process_ != 0 && ::clock_getcpuclockid(process_, &clock) == 0)
        cpu_time_ = std::max(cpu_time_, os::read_clock(clock));
}

Nanoseconds SamplerHost::cpu_time() {
    const std::lock_guard lock(mutex_);
    read_cpu_time();
    return cpu_time_;
}

}  // namespace sepia::collector::timer
