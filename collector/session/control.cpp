#include "collector/session/control.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>
#include <optional>

#include "common/os/error.h"
#include "common/result/ranks.h"

namespace sepia::collector {
namespace {

// A request is its action's number and then the mark's name. An answer is one of these and then its text.
constexpr char kDone = '+';
constexpr char kRefused = '-';
constexpr int kAnswerTimeoutSeconds = 20;
constexpr int kStopTimeoutSeconds = 600;  // Finalizing may download debug files.
constexpr int kMostRequestsAtOnce = 16;

struct Address {
    sockaddr_un name{.sun_family = AF_UNIX};
    socklen_t size = sizeof name;

    sockaddr* get() { return reinterpret_cast<sockaddr*>(&name); }
};

Address address_of(const struct stat& directory, std::optional<uint32_t> rank) {
    const std::string text = fmt::format("sepia-control-{}-{}{}", directory.st_dev, directory.st_ino,
                                         rank ? fmt::format("-{}", *rank) : "");
    Address address;
    text.copy(address.name.sun_path + 1, text.size());
    address.size = offsetof(sockaddr_un, sun_path) + 1 + text.size();
    return address;
}

// The kernel vouches for the sender of everything that it receives.
os::Descriptor open_socket() {
    os::Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int on = 1;
    if (socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0) socket.close();
    return socket;
}

void answer_to(const os::Descriptor& socket, const std::string& address, const std::string& text) {
    ::sendto(socket.get(), text.data(), text.size(), 0, reinterpret_cast<const sockaddr*>(address.data()),
             address.size());
}

struct Message {
    std::string text = std::string(4096, '\0');
    uid_t user = static_cast<uid_t>(-1);
    std::string sender = std::string(sizeof(sockaddr_un), '\0');
};

std::optional<Message> receive(const os::Descriptor& socket) {
    Message message;
    iovec body{message.text.data(), message.text.size()};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(ucred))];
    msghdr header{message.sender.data(), sizeof(sockaddr_un), &body, 1, control, sizeof control, 0};
    const ssize_t size = ::recvmsg(socket.get(), &header, 0);
    if (size < 0) return std::nullopt;
    message.text.resize(size);
    message.sender.resize(header.msg_namelen);
    if (const cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr && part->cmsg_type == SCM_CREDENTIALS) {
        ucred credentials{};
        std::memcpy(&credentials, CMSG_DATA(part), sizeof credentials);
        message.user = credentials.uid;
    }
    return message;
}

// Nothing where no collector listens.
std::optional<std::string> ask(const std::string& directory, std::optional<uint32_t> rank,
                               const ControlRequest& request) {
    struct stat status {};
    const os::Descriptor socket = open_socket();
    if (!socket || ::stat(directory.c_str(), &status) != 0) throw_errno("cannot control " + directory);
    Address address = address_of(status, rank);
    const std::string text = static_cast<char>(request.action) + request.mark_name;
    if (::connect(socket.get(), address.get(), address.size) != 0) return std::nullopt;
    if (::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL) < 0) {
        if (errno == EPIPE || errno == ECONNREFUSED) return std::nullopt;  // It is just ending.
        throw_errno("cannot control " + directory);
    }

    pollfd waiting{socket.get(), POLLIN, 0};
    for (int left = request.action == ControlAction::stop ? kStopTimeoutSeconds : kAnswerTimeoutSeconds;
         left > 0; --left) {
        // Nothing wakes us if the collector dies, so look for it again each second.
        if (::poll(&waiting, 1, 1000) != 0 || ::connect(socket.get(), address.get(), address.size) != 0)
            break;
    }
    const auto answer = receive(socket);
    if (!answer || answer->text.empty()) {
        throw Error(
            fmt::format("the collector of {} does not answer. It may be suspended, or dead.", directory));
    }
    // Anyone can bind an abstract name, so a stranger's words are not passed on.
    const bool trusted = answer->user == ::getuid() || answer->user == 0 || answer->user == status.st_uid;
    if (answer->text[0] == kDone)
        return trusted ? answer->text.substr(1) : "Another user's collector answered.";
    throw Error(fmt::format("cannot control {}: {}.", directory,
                            trusted ? answer->text.substr(1) : "only its owner may control it"));
}

}  // namespace

ControlServer::ControlServer(const std::string& directory, std::optional<uint32_t> rank)
    : socket_(open_socket()) {
    struct stat status {};
    if (socket_ && ::stat(directory.c_str(), &status) == 0) {
        Address address = address_of(status, rank);
        if (::bind(socket_.get(), address.get(), address.size) == 0) return;
        is_taken_ = errno == EADDRINUSE;
    }
    socket_.close();
}

ControlServer::~ControlServer() {
    constexpr const char* kStopped = "stopped";
    ::shutdown(socket_.get(), SHUT_RD);  // A request that came after the last answer would get none.
    if (socket_) serve([](const ControlRequest&) { return kStopped; });
    for (const std::string& address : stoppers_) answer_to(socket_, address, kDone + std::string(kStopped));
}

void ControlServer::serve(const std::function<std::string(const ControlRequest&)>& act) {
    for (int served = 0; served < kMostRequestsAtOnce; ++served) {
        auto message = receive(socket_);
        if (!message) return;
        const std::string& text = message->text;
        std::string answer(1, kRefused);
        if (message->user != ::getuid() && message->user != 0) {
            answer += "only its owner may control it. Run this as that user, or with sudo";
        } else if (text.empty() ||
                   static_cast<uint8_t>(text[0]) > static_cast<uint8_t>(ControlAction::status)) {
            answer += "its collector does not know this command. Use the same version of Sepia";
        } else {
            answer = kDone + act({static_cast<ControlAction>(text[0]), text.substr(1, kLongestMarkName)});
            if (static_cast<ControlAction>(text[0]) == ControlAction::stop) {
                stoppers_.push_back(message->sender);
                continue;
            }
        }
        answer_to(socket_, message->sender, answer);
    }
}

std::string send_control(const std::string& directory, const ControlRequest& request) {
    if (const auto answer = ask(directory, std::nullopt, request)) return *answer;
    std::string answers;
    for (const std::string& part : result::parts_in(directory)) {
        const auto rank = result::rank_of_part(part);
        if (const auto answer = rank ? ask(directory, rank, request) : std::nullopt)
            answers += fmt::format("\n  rank {}: {}", *rank, *answer);
    }
    if (!answers.empty()) return "the ranks on this machine" + answers;
    throw Error(
        fmt::format("no collection is running for {}. Name a running one's directory with -r, on the "
                    "machine and in the container where it runs.",
                    directory));
}

}  // namespace sepia::collector
