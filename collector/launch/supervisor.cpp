#include "collector/launch/supervisor.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

namespace sepia::collector {
namespace {

constexpr int kDrainIntervalMilliseconds = 100;
// timeout(1) and shells send one signal twice in quick succession, which is not a repeated request.
constexpr Nanoseconds kSameRequest = 500 * kMillisecond;

// From Linux 6.12 on, a short time slice lets a waking thread preempt busy ones at once; it needs no
// privilege, and earlier kernels ignore it. See sched_setattr(2).
void ask_for_prompt_wakeups() {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes{};
    if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
    if (attributes.policy != SCHED_OTHER) return;
    attributes.runtime = 300 * kMicrosecond;
    ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void drain(Backend& backend, Pipeline& pipeline) {
    RecordBatch batch = pipeline.empty_batch();
    batch.horizon = os::now();
    backend.drain(batch);
    pipeline.submit(std::move(batch));
}

}  // namespace

void Supervisor::collect(Backend& backend, Pipeline& pipeline) {
    std::vector<pollfd> watched{{signals_.descriptor(), POLLIN, 0}};
    for (const int descriptor : backend.descriptors()) watched.push_back({descriptor, POLLIN, 0});
    if (watched.size() > 1) ask_for_prompt_wakeups();

    while (!is_over() && !pipeline.failed()) {
        ::poll(watched.data(), watched.size(), kDrainIntervalMilliseconds);
        for (pollfd& entry : watched) {
            if ((entry.revents & (POLLHUP | POLLERR)) != 0) entry.fd = -1;  // It would stay ready for ever.
        }
        drain(backend, pipeline);
        if (watched.front().revents != 0) handle_signals();
    }
    backend.stop();
    drain(backend, pipeline);
}

void Supervisor::wait() {
    pollfd watched{signals_.descriptor(), POLLIN, 0};
    while (!is_over()) {
        ::poll(&watched, 1, -1);
        handle_signals();
    }
}

void Supervisor::handle_signals() {
    while (const auto signal = signals_.next()) {
        if (signal->number == SIGCHLD) {
            child_.reap();
            continue;
        }
        const bool asks_to_end = signal->number != SIGUSR1 && signal->number != SIGUSR2;
        interrupted_ |= asks_to_end;
        if (signal->reached_the_target || child_.exit_status()) continue;
        if (asks_to_end && first_request_) {
            if (os::now() - *first_request_ < kSameRequest) continue;
            given_up_for_ = signal->number;
        }
        if (asks_to_end) first_request_ = os::now();
        ::kill(child_.pid(), signal->number);
    }
}

}  // namespace sepia::collector
