#include "collector/launch/job_control.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "collector/launch/signals.h"
#include "common/os/processes.h"

namespace sepia::collector {
namespace {

constexpr useconds_t kMicrosecondsBetweenLooks = 50'000;

// Also for the child of a fork from several threads, so it allocates nothing.
char state_in(const char* stat_path) {
    char bytes[128];
    const os::Descriptor file(::open(stat_path, O_RDONLY | O_CLOEXEC));
    const ssize_t size = ::read(file.get(), bytes, sizeof bytes);
    const std::string_view line(bytes, size > 0 ? size : 0);
    const size_t name_end = line.rfind(')');
    return name_end != line.npos && name_end + 2 < line.size() ? line[name_end + 2] : 'X';
}

bool is_stopped(const char* stat_path) {
    const char state = state_in(stat_path);
    return state == 'T' || state == 't';
}

std::string stat_path_of(pid_t process) {
    return "/proc/" + std::to_string(process) + "/stat";
}

// Someone may continue or kill the command alone, and the collector cannot notice that while it is stopped.
[[noreturn]] void wake_when_it_runs(const char* stat_path, pid_t collector) {
    ::setsid();  // The job's signals are not for this process.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (::getppid() == collector) {
        ::usleep(kMicrosecondsBetweenLooks);
        if (!is_stopped(stat_path)) ::kill(collector, SIGCONT);
    }
    ::_exit(0);
}

}  // namespace

bool is_job_of_a_shell() {
    const os::Descriptor terminal(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    return terminal && (::tcgetpgrp(terminal.get()) == ::getpgrp() || ::getpgrp() == ::getpid());
}

bool is_in_job_stop(pid_t child) {
    return state_in(stat_path_of(child).c_str()) == 'T';
}

void stop_beside(pid_t child, int signal) {
    const std::string stat_path = stat_path_of(child);
    const pid_t collector = ::getpid();
    const pid_t waker = ::fork();
    if (waker < 0) return;
    if (waker == 0) wake_when_it_runs(stat_path.c_str(), collector);
    take_default_action(signal);
    ::kill(waker, SIGKILL);
    ::waitpid(waker, nullptr, 0);
    // It has stopped anew after a Ctrl-Z right after `fg`, before the collector has had a CPU.
    if (is_stopped(stat_path.c_str()) && !os::has_untaken_stop(child)) ::kill(child, SIGCONT);
}

}  // namespace sepia::collector
