#include "collector/backends/waits/thread_files.h"

#include <fmt/format.h>

#include "common/os/files.h"
#include "common/os/processes.h"

namespace sepia::collector::waits {
namespace {

constexpr uint64_t kKernelThread = 0x00200000;  // PF_KTHREAD

}  // namespace

std::string ThreadFiles::read(os::Descriptor& file, const char* name) const {
    if (!file) file = os::open_for_reading(fmt::format("/proc/{}/task/{}/{}", id_.pid, id_.tid, name));
    char line[256];
    const ssize_t count = file ? ::pread(file.get(), line, sizeof line, 0) : -1;
    return count > 0 ? std::string(line, count) : "";
}

std::optional<ThreadClock> ThreadFiles::clock() {
    return timer::parse_schedstat(read(schedstat_, "schedstat"));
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
    const os::StatLine fields(stat);
    return {fields.state(), (fields.number(9) & kKernelThread) != 0};
}

}  // namespace sepia::collector::waits
