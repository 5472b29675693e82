#include "features/terminal/live/collector_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "common/os/files.h"
#include "features/terminal/live/part_bytes.h"

namespace sepia::terminal {
namespace {

constexpr int kPatienceMilliseconds = 3000;
constexpr size_t kLongestFailure = 4000;

// Either a part, as a file in memory, or the text of a failure.
struct Message {
    std::string text = std::string(kLongestFailure, '\0');
    iovec piece{};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
    msghdr header{
        .msg_iov = &piece, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

// While the screen is suspended the socket is soon full, and parts are dropped: the collector never waits for
// it.
void send_part(int socket, const result::Part& part) {
    const os::Descriptor file(::memfd_create("sepia-top", MFD_CLOEXEC));
    if (!file || !os::write_all(file.get(), bytes_of(part)))
        throw_errno("cannot hand the samples to the screen");
    Message message;
    message.piece = {message.text.data(), 1};
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    const int descriptor = file.get();
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    ::sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

result::Part read_sent_part(const os::Descriptor& file) {
    struct stat status {};
    ::fstat(file.get(), &status);
    const os::MemoryMap bytes(file.get(), status.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE);
    if (!bytes) throw_errno("cannot read the collector's samples");
    return part_from({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

[[noreturn]] void be_the_collector(const Collect& collect, int socket, os::Descriptor output) {
    ::setsid();
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (char go = 0; ::recv(socket, &go, 1, 0) != 1) ::_exit(0);
    if (::isatty(STDIN_FILENO) != 0) ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        if (::isatty(stream) != 0) ::dup2(output.get(), stream);
    }
    output.close();
    const auto fail = [socket](std::string_view why, int status) {
        ::send(socket, why.data(), std::min(why.size(), kLongestFailure), MSG_NOSIGNAL);
        return status;
    };
    try {
        ::_exit(collect([socket](const result::Part& part) { send_part(socket, part); }));
    } catch (const Error& error) {
        ::_exit(fail(error.what(), error.exit_status()));
    } catch (const std::exception& error) {
        ::_exit(fail(error.what(), kExitFailure));
    }
}

}  // namespace

CollectorProcess::CollectorProcess(const Collect& collect) {
    int sockets[2];
    int pipe[2];
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0 ||
        ::pipe2(pipe, O_CLOEXEC) != 0)
        throw_errno("cannot start the collector");
    socket_ = os::Descriptor(sockets[0]);
    output_ = os::Descriptor(pipe[0]);
    const os::Descriptor its_socket(sockets[1]);
    os::Descriptor its_output(pipe[1]);
    constexpr int kRoomForAFewMessages = kLongestFailure;
    ::setsockopt(its_socket.get(), SOL_SOCKET, SO_SNDBUF, &kRoomForAFewMessages, sizeof kRoomForAFewMessages);

    std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the exit status would be thrown away.
    pid_ = ::fork();
    if (pid_ < 0) throw_errno("cannot start the collector");
    if (pid_ > 0) return;
    socket_.close();
    output_.close();
    be_the_collector(collect, its_socket.get(), std::move(its_output));
}

void CollectorProcess::start() {
    ::send(socket_.get(), "", 1, MSG_NOSIGNAL);
}

std::optional<result::Part> CollectorProcess::next_part() {
    while (socket_) {
        Message message;
        message.piece = {message.text.data(), message.text.size()};
        const ssize_t size = ::recvmsg(socket_.get(), &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (size < 0 && errno == EAGAIN) return std::nullopt;
        if (size <= 0) {
            const int status = reap();
            if (WIFSIGNALED(status))
                throw Error(fmt::format("the collector was killed by signal {}", WTERMSIG(status)));
            if (!failure_.empty()) throw Error(failure_, WEXITSTATUS(status));
            exit_status_ = WEXITSTATUS(status);
        } else if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
            int descriptor = -1;
            std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
            return read_sent_part(os::Descriptor(descriptor));
        } else {
            failure_ = message.text.substr(0, size);
        }
    }
    return std::nullopt;
}

int CollectorProcess::reap() {
    socket_.close();
    int status = 0;
    ::waitpid(pid_, &status, 0);
    return status;
}

bool CollectorProcess::wait_for_end() const {
    pollfd watched{socket_.get(), 0, 0};
    return ::poll(&watched, 1, kPatienceMilliseconds) > 0;
}

bool CollectorProcess::stop() {
    if (!socket_) return true;
    ::kill(pid_, SIGTERM);  // It passes that on, and waits for the command.
    const bool has_ended = wait_for_end();
    // A shell that is ended leaves its children running. And the collector, if asked again, stops waiting.
    ::kill(-pid_, SIGTERM);
    if (!wait_for_end()) ::kill(pid_, SIGKILL);
    reap();
    return has_ended;
}

}  // namespace sepia::terminal
