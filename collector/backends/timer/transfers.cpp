#include "collector/backends/timer/transfers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <algorithm>

#include "collector/backends/timer/interruptions.h"
#include "common/text/split.h"

namespace sepia::collector::timer {
namespace {

bool is_transfer(uint64_t call) {
    constexpr uint64_t kCalls[] = {SYS_write,    SYS_writev,  SYS_pwritev2, SYS_sendto,         SYS_sendmsg,
                                   SYS_recvfrom, SYS_recvmsg, SYS_sendfile, SYS_copy_file_range};
    return std::ranges::find(kCalls, call) != std::end(kCalls);
}

bool is_blocking(ThreadId id, int descriptor) {
    const std::string info = read_thread_file(id, fmt::format("fdinfo/{}", descriptor));
    const auto fields = text::words(info);  // pos: N flags: OCTAL ...
    return fields.size() > 3 && (text::parse_integer<unsigned>(fields[3], 8).value_or(0) & O_NONBLOCK) == 0;
}

bool is_terminal(const struct stat& file) {
    const unsigned driver = major(file.st_rdev);
    return S_ISCHR(file.st_mode) && (driver == TTY_MAJOR || driver == TTYAUX_MAJOR ||
                                     driver - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT);
}

bool is_stream_socket(ThreadId id, const std::string& path, ino_t inode) {
    char name[32] = {};
    ::getxattr(path.c_str(), "system.sockprotoname", name, sizeof name - 1);
    const std::string_view protocol = name;
    if (protocol != "UNIX") return protocol == "UNIX-STREAM" || protocol.find("TCP") != protocol.npos;
    // Before Linux 5.15, all types have that name.
    const std::string sockets = read_thread_file(id, "net/unix");
    return std::ranges::any_of(text::split(sockets, '\n'), [&](std::string_view line) {
        const auto fields = text::words(line);  // Num RefCount Protocol Flags Type St Inode
        return fields.size() > 6 && fields[4] == "0001" && text::parse_integer<ino_t>(fields[6]) == inode;
    });
}

bool has_signal_waiting(ThreadId id) {
    const ThreadStatus status = parse_status(read_thread_file(id, "status"));
    return ((status.pending | status.pending_for_process) & ~status.blocked) != 0;
}

}  // namespace

std::optional<Transfer> Transfer::if_cut_short(ThreadId id, const arch::StoppedThread& stopped) {
    const std::optional<arch::StoppedCall>& call = stopped.call;
    if (!call || !call->can_be_repeated || call->result <= 0 || !is_transfer(call->number))
        return std::nullopt;
    Transfer transfer(id, *call);
    if (!transfer.find_pieces()) return std::nullopt;
    transfer.advance(call->result);
    if (transfer.left_.empty() || !transfer.blocks_until_whole()) return std::nullopt;
    return transfer;
}

bool Transfer::find_pieces() {
    const auto [descriptor, second, third, fourth, fifth, sixth] = call_.arguments;
    switch (call_.number) {
        case SYS_pwritev2:
            if (fourth != UINT64_MAX || sixth != 0) return false;  // With no offset or flags, it is writev.
            [[fallthrough]];
        case SYS_writev:
            call_.number = SYS_write;
            return read_vector(second, third);
        case SYS_sendmsg:
        case SYS_recvmsg: {
            // Control data has gone with the first bytes. When it comes in, it ends the call.
            msghdr message{};
            const bool sends = call_.number == SYS_sendmsg;
            if (!read_from(static_cast<pid_t>(id_.tid), second, &message, sizeof message) ||
                (!sends && message.msg_controllen != 0))
                return false;
            call_.number = sends ? SYS_sendto : SYS_recvfrom;
            call_.arguments = {descriptor, 0, 0, third, 0, 0};
            return read_vector(reinterpret_cast<uint64_t>(message.msg_iov), message.msg_iovlen);
        }
        default: {
            const uint64_t bytes = call_.number == SYS_sendfile          ? fourth
                                   : call_.number == SYS_copy_file_range ? fifth
                                                                         : third;
            left_.push_back({second, std::min(bytes, kLargestTransfer)});
            return true;
        }
    }
}

bool Transfer::read_vector(uint64_t address, uint64_t count) {
    left_ = read_pieces(static_cast<pid_t>(id_.tid), address, count);
    return !left_.empty();
}

void Transfer::advance(uint64_t bytes) {
    moved_ += bytes;
    drop_first_bytes(left_, bytes);
}

bool Transfer::blocks_until_whole() const {
    const uint64_t flags = call_.arguments[3];
    const auto descriptor = static_cast<int>(call_.arguments[call_.number == SYS_copy_file_range ? 2 : 0]);
    if (call_.number == SYS_sendto && (flags & (MSG_DONTWAIT | MSG_OOB | MSG_FASTOPEN | MSG_ZEROCOPY)) != 0)
        return false;
    if (call_.number == SYS_recvfrom &&
        (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)) != MSG_WAITALL)
        return false;

    const std::string path = fmt::format("/proc/{}/task/{}/fd/{}", id_.pid, id_.tid, descriptor);
    struct stat file {};
    if (::stat(path.c_str(), &file) != 0 || !is_blocking(id_, descriptor)) return false;
    if (S_ISSOCK(file.st_mode))
        return call_.number != SYS_recvfrom || is_stream_socket(id_, path, file.st_ino);
    // No signal ends a write to a file. A copy within the kernel is the other way round: only into a pipe is
    // it short by itself.
    return call_.number == SYS_write ? S_ISFIFO(file.st_mode) || is_terminal(file) : !S_ISFIFO(file.st_mode);
}

void Transfer::go_on() const {
    std::array<uint64_t, 6> arguments = call_.arguments;
    const Piece& piece = left_.front();
    // These two move their offsets on by themselves.
    if (call_.number == SYS_sendfile || call_.number == SYS_copy_file_range) {
        arguments[call_.number == SYS_sendfile ? 3 : 4] = piece.bytes;
    } else {
        arguments = {arguments[0], piece.address, piece.bytes, arguments[3], 0, 0};
        // A call that has sent something raises no SIGPIPE.
        if (call_.number == SYS_sendto) arguments[3] |= MSG_NOSIGNAL;
    }
    end_.call_next(call_.number, arguments);
}

bool Transfer::pass_stop_at_call(const arch::StoppedThread& stopped) {
    is_in_call_ = !is_in_call_;
    if (is_in_call_) return true;
    if (!stopped.call) return false;
    const int64_t result = stopped.call->result;
    const bool is_whole = static_cast<uint64_t>(result) == left_.front().bytes;
    if (result > 0) advance(result);
    // The stop for a signal comes next, and shows whether it is one that ends the transfer.
    if (left_.empty() || !(is_whole || was_waiting(*stopped.call) || (result > 0 && has_signal_waiting(id_))))
        return false;
    go_on();
    return true;
}

}  // namespace sepia::collector::timer
