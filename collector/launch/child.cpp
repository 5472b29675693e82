#include "collector/launch/child.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;

Error cannot_run(const std::string& program, int error) {
    std::string why = errno_text(error) + ". Check that it is a program for this machine.";
    if (error == ENOENT && os::exists(program)) {
        why = "its interpreter was not found. Check its #! line, or its ELF interpreter.";
    } else if (error == ENOENT || error == ENOTDIR) {
        why = "no such file. Check the path, or build it first.";
    } else if (os::is_directory(program)) {
        why = "it is a directory. Name the program to run.";
    } else if (error == EACCES) {
        why = fmt::format("permission denied. If it is a program, run: chmod +x {}", program);
    }
    return Error(fmt::format("cannot run {}: {}", program, why),
                 error == ENOENT || error == ENOTDIR ? kExitNotFound : kExitCannotRun);
}

bool is_runnable(const std::string& path) {
    return ::access(path.c_str(), X_OK) == 0 && !os::is_directory(path);
}

Nanoseconds to_nanoseconds(const timeval& time) {
    return time.tv_sec * kSecond + time.tv_usec * kMicrosecond;
}

// In the child. It exits if the collector does, or gives up, before releasing it.
void wait_at_gate(int gate) {
    while (true) {
        const ssize_t size = ::recv(gate, nullptr, 0, MSG_PEEK | MSG_TRUNC);
        if (size <= 0) ::_exit(kExitFailure);
        char* entry = new char[size];  // The environment keeps it.
        if (::recv(gate, entry, size, 0) != size) ::_exit(kExitFailure);
        if (size == 1) return;
        ::putenv(entry);
    }
}

}  // namespace

std::string find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) {
        if (::access(name.c_str(), X_OK) != 0) throw cannot_run(name, errno);
        if (os::is_directory(name)) throw cannot_run(name, EACCES);
        return name;
    }
    const char* search_path = std::getenv("PATH");
    std::string unrunnable;
    for (const std::string_view directory :
         text::split(search_path != nullptr ? search_path : "/bin:/usr/bin", ':')) {
        std::string path = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
        if (is_runnable(path)) return path;
        if (unrunnable.empty() && os::exists(path) && !os::is_directory(path)) unrunnable = path;
    }
    if (!unrunnable.empty()) throw cannot_run(unrunnable, EACCES);
    const std::string fix = is_runnable(name) ? "For the one in this directory, write ./" + name
                                              : "Check the name, or give its path.";
    throw Error(fmt::format("cannot run {}: command not found. {}", name, fix), kExitNotFound);
}

Child::Child(const std::string& program, const std::vector<std::string>& command, const Signals& signals,
             const rlimit& descriptor_limit)
    : program_(program) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
    arguments.push_back(nullptr);

    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        throw_errno("cannot start the target");
    gate_ = os::Descriptor(ends[0]);
    const os::Descriptor childs_end(ends[1]);

    // Orphans become our children, so that their CPU time is not lost to the total.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_ = ::fork();
    if (pid_ < 0) throw_errno("cannot start the target");
    if (pid_ > 0) return;

    gate_.close();
    wait_at_gate(childs_end.get());
    ::setrlimit(RLIMIT_NOFILE, &descriptor_limit);
    signals.restore();
    ::execvp(program.c_str(), arguments.data());  // Which, unlike execv, runs a script that has no #! line.
    const int error = errno;
    ::send(childs_end.get(), &error, sizeof error, MSG_NOSIGNAL);
    ::_exit(kExitCannotRun);
}

Child::~Child() {
    if (!gate_) return;
    gate_.close();
    ::waitpid(pid_, nullptr, 0);
}

void Child::release(const std::vector<std::string>& environment) {
    for (const std::string& entry : environment)
        ::send(gate_.get(), entry.c_str(), entry.size() + 1, MSG_NOSIGNAL);
    int error = 0;
    ::send(gate_.get(), "", 1, MSG_NOSIGNAL);
    if (::recv(gate_.get(), &error, sizeof error, MSG_WAITALL) == sizeof error)
        throw cannot_run(program_, error);
    gate_.close();
}

void Child::reap() {
    // A backend's thread may be tracing them. What it traces is its own to wait for, stops included.
    constexpr int kOptions = WNOHANG | __WALL | __WNOTHREAD;
    for (siginfo_t event{};
         ::waitid(P_ALL, 0, &event, WEXITED | WNOWAIT | kOptions) == 0 && event.si_pid != 0;) {
        int status = 0;
        rusage usage{};
        if (event.si_code == CLD_TRAPPED || event.si_code == CLD_STOPPED) {
            ::usleep(100);  // Until it is let go, it hides the exits of the others.
        } else if (::wait4(event.si_pid, &status, kOptions, &usage) > 0) {
            cpu_time_.user += to_nanoseconds(usage.ru_utime);
            cpu_time_.system += to_nanoseconds(usage.ru_stime);
            if (event.si_pid != pid_) continue;
            fatal_signal_ = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            exit_status_ = WIFSIGNALED(status) ? 128 + fatal_signal_ : WEXITSTATUS(status);
        }
    }
}

std::optional<int> Child::take_stop() {
    // Only look at first: a stop under ptrace is for the tracer to take.
    if (exit_status_ || !os::has_untaken_stop(pid_, __WNOTHREAD)) return std::nullopt;
    siginfo_t event{};
    ::waitid(P_PID, pid_, &event, WSTOPPED | WNOHANG | __WNOTHREAD);
    return event.si_pid != 0 ? std::optional(event.si_status) : std::nullopt;
}

}  // namespace sepia::collector
