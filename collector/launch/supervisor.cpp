#include "collector/launch/supervisor.h"

#include <poll.h>
#include <utility>

#include "collector/launch/job_control.h"

namespace sepia::collector {
namespace {

// timeout(1) and shells send one signal twice in quick succession, which is not a repeated request.
constexpr Nanoseconds kSameRequest = 500 * kMillisecond;

}  // namespace

void Supervisor::handle_signals() {
    while (const auto signal = signals_.next()) {
        const bool asks_to_end = signal->number == SIGINT || signal->number == SIGQUIT ||
                                 signal->number == SIGTERM || signal->number == SIGHUP;
        saw_ctrl_c_ |= signal->number == SIGINT && signal->reached_the_target;
        interrupted_ |= asks_to_end;
        if (child_ == nullptr) continue;
        if (signal->number == SIGCHLD) {
            child_->reap();
            // Elsewhere nobody may be there to continue it, and the command's children would go unsampled.
            if (const auto stop = child_->take_stop();
                stop && (std::exchange(asked_to_stop_, false) || is_job_of_a_shell()))
                stop_beside(child_->pid(), *stop);
            continue;
        }
        if (signal->number == SIGTSTP && !child_->exit_status() && is_in_job_stop(child_->pid())) {
            child_->take_stop();
            stop_beside(child_->pid(), SIGTSTP);
            continue;
        }
        asked_to_stop_ |= signal->number == SIGTSTP;
        if (signal->reached_the_target || child_->exit_status()) continue;
        if (asks_to_end && first_request_) {
            if (os::now() - *first_request_ < kSameRequest) continue;
            given_up_for_ = signal->number;
        }
        if (asks_to_end) first_request_ = os::now();
        ::kill(child_->pid(), signal->number);
    }
}

std::optional<int> Supervisor::exit_status() const {
    if (child_ == nullptr || !is_over()) return std::nullopt;
    return child_->exit_status().value_or(128 + given_up_for_);
}

int Supervisor::wait() {
    pollfd watched{descriptor(), POLLIN, 0};
    while (child_ != nullptr && !is_over()) {
        ::poll(&watched, 1, -1);
        handle_signals();
    }
    return exit_status().value_or(0);
}

}  // namespace sepia::collector
