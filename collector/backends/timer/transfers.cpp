#include "collector/backends/timer/transfers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <climits>

#include "common/text/split.h"

namespace sepia::collector::timer {
namespace {

// By a call's number, and its third and fourth arguments. A pipe takes up to PIPE_BUF whole or not at all.
bool is_long_transfer(uint64_t call, uint64_t third, uint64_t fourth) {
    switch (call) {
        case SYS_write:
        case SYS_sendto:
            return third > PIPE_BUF;
        case SYS_recvfrom:
            return (fourth & MSG_WAITALL) != 0;
        case SYS_recvmsg:
            return (third & MSG_WAITALL) != 0;
        default:
            return call == SYS_writev || call == SYS_sendmsg;
    }
}

}  // namespace

bool waits_in_long_transfer(ThreadId thread) {
    const std::string line = read_thread_file(thread, "syscall");  // NUMBER 0xARGUMENT...
    const auto fields = text::words(line);
    if (fields.size() < 5) return false;
    const auto argument = [&](size_t field) {
        return text::parse_integer<uint64_t>(fields[field].substr(2), 16).value_or(0);
    };
    return is_long_transfer(text::parse_integer<uint64_t>(fields[0]).value_or(0), argument(3), argument(4));
}

bool transfer_was_cut_short(ThreadId thread, const arch::StoppedThread& stopped) {
    if (!stopped.call || stopped.is_32_bit) return false;
    const uint64_t call = stopped.call->number;
    const auto [descriptor, buffer, length, flags] = stopped.call->arguments;
    const bool has_length = call == SYS_write || call == SYS_sendto || call == SYS_recvfrom;
    if (!has_length || !is_long_transfer(call, length, flags)) return false;
    const auto done = static_cast<uint64_t>(stopped.call->result);
    if (done == 0 || done >= length) return false;
    if (call != SYS_write && (flags & MSG_DONTWAIT) != 0) return false;

    const std::string info =
        read_thread_file(thread, fmt::format("fdinfo/{}", static_cast<int>(descriptor)).c_str());
    const auto fields = text::words(info);  // pos: N flags: OCTAL ...
    return fields.size() > 3 && (text::parse_integer<unsigned>(fields[3], 8).value_or(0) & O_NONBLOCK) == 0;
}

}  // namespace sepia::collector::timer
