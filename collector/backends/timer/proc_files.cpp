#include "collector/backends/timer/proc_files.h"

#include <elf.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"
#include "runtime/agent/messages.h"

namespace sepia::collector::timer {
namespace {

using text::take_until;

uint64_t number(std::string_view text, int base = 10) {
    return text::parse_integer<uint64_t>(text::trim(text), base).value_or(0);
}

}  // namespace

std::string read_thread_file(ThreadId thread, std::string_view name) {
    const os::Descriptor file =
        os::open_for_reading(fmt::format("/proc/{}/task/{}/{}", thread.pid, thread.tid, name));
    std::string text;
    char buffer[4096];
    for (ssize_t count = 0; file && (count = ::read(file.get(), buffer, sizeof buffer)) > 0;)
        text.append(buffer, count);
    return text;
}

bool thread_exists(uint32_t tid) {
    return ::sched_getscheduler(static_cast<pid_t>(tid)) >= 0 || (errno != ESRCH && errno != EINVAL);
}

std::optional<ThreadClock> parse_schedstat(std::string_view line) {
    const auto fields = text::words(line);
    if (fields.size() != 3 || fields[2] == "0") return std::nullopt;
    return ThreadClock{number(fields[0]), number(fields[2]), number(fields[1])};
}

std::optional<ThreadClock> read_thread_clock(ThreadId thread) {
    const std::string schedstat = read_thread_file(thread, "schedstat");
    if (const auto clock = parse_schedstat(schedstat)) return clock;
    // Without CONFIG_SCHED_INFO.
    const std::string stat = read_thread_file(thread, "stat");
    if (stat.empty()) return std::nullopt;
    const os::StatLine fields(stat);
    return ThreadClock{fields.time(14) + fields.time(15)};
}

uint32_t read_last_cpu(ThreadId thread) {
    return os::StatLine(read_thread_file(thread, "stat")).number(39);
}

ThreadStatus parse_status(std::string_view status) {
    ThreadStatus parsed;
    while (!status.empty()) {
        std::string_view value = take_until(status, '\n');
        const std::string_view key = take_until(value, '\t');
        if (key == "Name:") parsed.name = value;
        if (key == "State:") parsed.is_runnable = value.starts_with('R');
        if (key == "State:") parsed.has_ended = value.starts_with('Z') || value.starts_with('X');
        if (key == "PPid:") parsed.parent = number(value);
        if (key == "TracerPid:") parsed.tracer = number(value);
        if (key == "SigPnd:") parsed.pending = number(value, 16);
        if (key == "ShdPnd:") parsed.pending_for_process = number(value, 16);
        if (key == "SigIgn:") parsed.ignored = number(value, 16);
        if (key == "SigBlk:") parsed.blocked = number(value, 16);
        if (key == "SigCgt:") parsed.caught = number(value, 16);
        if (key == "voluntary_ctxt_switches:") parsed.sleeps = number(value);
        if (key == "nonvoluntary_ctxt_switches:") parsed.preemptions = number(value);
    }
    return parsed;
}

bool was_replaced_since(Nanoseconds time, const MappingRecord& mapping) {
    struct stat status {};
    if (::stat(mapping.path.c_str(), &status) != 0 || status.st_ino != mapping.inode) return false;
    const Nanoseconds today = os::read_clock(CLOCK_REALTIME);
    const Nanoseconds elapsed = os::now() - time;
    return today - (status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec) < elapsed;
}

uint64_t image_of(std::string_view auxiliary_vector) {
    uint64_t values[AT_RANDOM + 1] = {};
    for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= auxiliary_vector.size(); at += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t entry;
        std::memcpy(&entry, auxiliary_vector.data() + at, sizeof entry);
        if (entry.a_type < std::size(values)) values[entry.a_type] = entry.a_un.a_val;
    }
    // A 32-bit process has other entries, and no agent to agree with.
    if (values[AT_ENTRY] == 0) return std::hash<std::string_view>()(auxiliary_vector);
    return sepia_image_id(values[AT_ENTRY], values[AT_BASE], values[AT_RANDOM]);
}

}  // namespace sepia::collector::timer
