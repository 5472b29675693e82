#include "collector/waits/thread_files.h"

#include <fmt/core.h>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::waits {
namespace {

constexpr uint64_t kKernelThread = 0x00200000;  // PF_KTHREAD

uint64_t number(std::string_view text) {
    return text::parse_integer<uint64_t>(text).value_or(0);
}

}  // namespace

std::string ThreadFiles::read(os::Descriptor& file, const char* name) const {
    if (!file) file = os::open_for_reading(fmt::format("/proc/{}/task/{}/{}", id_.pid, id_.tid, name));
    char line[256];
    const ssize_t count = file ? ::pread(file.get(), line, sizeof line, 0) : -1;
    return count > 0 ? std::string(line, count) : "";
}

std::optional<ThreadClock> ThreadFiles::clock() {
    const std::string line = read(schedstat_, "schedstat");
    const auto fields = text::words(line);
    if (fields.size() != 3 || fields[2] == "0") return std::nullopt;
    return ThreadClock{number(fields[0]), number(fields[2]), number(fields[1])};
}

std::string ThreadFiles::system_call() {
    return read(syscall_, "syscall");
}

void ThreadFiles::close() {
    schedstat_.close();
    syscall_.close();
}

ThreadState read_state(ThreadId thread) {
    const std::string stat = timer::read_thread_file(thread, "stat");
    // After the name, which may hold anything: STATE PPID PGRP SESSION TTY TPGID FLAGS
    const auto fields = text::words(std::string_view(stat).substr(stat.rfind(')') + 1));
    if (fields.size() < 7) return {};
    return {fields[0].front(), (number(fields[6]) & kKernelThread) != 0};
}

}  // namespace sepia::collector::waits
