#include "features/counting/tracing/tracee.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::counting {

std::string proc_path(pid_t tid, std::string_view name) {
    return fmt::format("/proc/{}/{}", tid, name);
}

namespace {

std::string status_of(pid_t tid) {
    return os::read_file(proc_path(tid, "status")).value_or("");
}

uint64_t number_in_status(std::string_view status, std::string_view key) {
    for (std::string_view line : text::lines(status)) {
        if (text::take_until(line, ':') == key)
            return text::parse_integer<uint64_t>(text::trim(line)).value_or(0);
    }
    return 0;
}

}  // namespace

uint64_t status_number(pid_t tid, std::string_view key) {
    return number_in_status(status_of(tid), key);
}

bool is_sandboxed(pid_t tid) {
    const auto filters_of = [](pid_t one) {
        const std::string status = status_of(one);
        return number_in_status(status, "Seccomp") + number_in_status(status, "Seccomp_filters");
    };
    static const uint64_t kOurs = filters_of(::getpid());
    return filters_of(tid) != kOurs;
}

int Tracee::memory() {
    if (!memory_) memory_ = os::Descriptor(::open(proc_path(tid_, "mem").c_str(), O_RDWR | O_CLOEXEC));
    return memory_.get();
}

bool Tracee::write(uint64_t address, std::string_view bytes) {
    return ::pwrite(memory(), bytes.data(), bytes.size(), address) == static_cast<ssize_t>(bytes.size());
}

std::string Tracee::read(uint64_t address, size_t size) {
    std::string bytes(size, '\0');
    bytes.resize(std::max<ssize_t>(::pread(memory(), bytes.data(), size, address), 0));
    return bytes;
}

bool Tracee::step_to_call_stop() {
    while (::ptrace(PTRACE_SYSCALL, tid_, 0, 0) == 0) {
        // Its death is left for the tracer's own loop. That of a leader is not told while other threads are
        // left to be reaped, so a wait for one must not block.
        siginfo_t event{};
        if (!may_lead_others_) ::waitid(P_PID, tid_, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL);
        event.si_pid = 0;
        for (int looks = 0; event.si_pid == 0; ++looks) {
            if (::waitid(P_PID, tid_, &event, WSTOPPED | WNOHANG | __WALL) != 0) return false;
            if (event.si_pid != 0 || looks < 20) continue;
            if (looks % 100 == 0 && os::read_file(proc_path(tid_, "maps")).value_or("").empty()) return false;
            ::usleep(20);
        }
        if (event.si_status == (SIGTRAP | 0x80)) return true;
        if (event.si_status >> 8 == 0 && event.si_status != SIGSTOP) return false;
        was_told_to_stop_ |= event.si_status == SIGSTOP;
    }
    return false;
}

std::optional<uint64_t> Tracee::call(uint64_t site, uint64_t number,
                                     const std::array<uint64_t, 6>& arguments) {
    constexpr int64_t kLowestError = -4095;
    const uint64_t all_signals = UINT64_MAX;
    uint64_t blocked = 0;
    if (::ptrace(PTRACE_GETSIGMASK, tid_, sizeof blocked, &blocked) != 0) return std::nullopt;
    ::ptrace(PTRACE_SETSIGMASK, tid_, sizeof all_signals, &all_signals);
    const arch::TracedRegisters before(tid_);
    arch::TracedRegisters calling = before;
    calling.prepare_call(site, number, arguments);
    calling.store();
    const bool has_begun = step_to_call_stop();
    const int64_t result = has_begun && step_to_call_stop() ? arch::TracedRegisters(tid_).result() : -1;
    before.store();
    ::ptrace(PTRACE_SETSIGMASK, tid_, sizeof blocked, &blocked);
    if (std::exchange(was_told_to_stop_, false)) ::kill(tid_, SIGSTOP);
    return result < 0 && result >= kLowestError ? std::nullopt : std::optional<uint64_t>(result);
}

}  // namespace sepia::counting
