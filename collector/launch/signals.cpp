#include "collector/launch/signals.h"

#include <sys/signalfd.h>

#include "common/os/error.h"

namespace sepia::collector {

Signals::Signals(bool has_command) {
    set_disposition(SIGCHLD, SIG_DFL);  // Were it ignored, the target's exit status would be thrown away.
    set_disposition(SIGPIPE, SIG_IGN);
    set_disposition(SIGXFSZ, SIG_IGN);

    sigset_t watched;
    sigemptyset(&watched);
    for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
        sigaddset(&watched, number);
    if (has_command) {
        // The command decides what Ctrl-Z does, and what becomes of signals that would end the collector.
        for (const int number : {SIGTSTP, SIGALRM, SIGVTALRM, SIGPROF, SIGIO, SIGPWR})
            sigaddset(&watched, number);
        for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&watched, number);
    }
    struct sigaction hangup {};
    ::sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaddset(&watched, SIGHUP);  // Not under nohup.

    ::pthread_sigmask(SIG_BLOCK, &watched, &former_mask_);
    descriptor_ = os::Descriptor(::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!descriptor_) throw_errno("cannot watch for signals");
}

void Signals::set_disposition(int number, sighandler_t handler) {
    former_dispositions_.emplace_back(number, std::signal(number, handler));
}

std::optional<Signals::Received> Signals::next() {
    signalfd_siginfo info{};
    if (::read(descriptor_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
    const auto number = static_cast<int>(info.ssi_signo);
    return Received{
        number, info.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGTSTP)};
}

void Signals::restore() const {
    for (const auto& [number, handler] : former_dispositions_) std::signal(number, handler);
    ::sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
}

void Signals::allow_interrupt() {
    while (next()) {
    }
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigaddset(&interrupt, SIGTSTP);
    ::pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
}

void take_default_action(int number) {
    sigset_t only;
    sigset_t former;
    sigemptyset(&only);
    sigaddset(&only, number);
    const sighandler_t handler = std::signal(number, SIG_DFL);
    // Before unblocking: one that is pending would stop the collector, and this one again after `fg`.
    ::raise(number);
    ::pthread_sigmask(SIG_UNBLOCK, &only, &former);
    ::pthread_sigmask(SIG_SETMASK, &former, nullptr);
    if (handler != SIG_ERR) std::signal(number, handler);
}

}  // namespace sepia::collector
