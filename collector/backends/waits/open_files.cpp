#include "collector/backends/waits/open_files.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <climits>
#include <cstring>

#include "arch/system_calls.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::waits {
namespace {

constexpr std::string_view kSocketLink = "socket:[";
constexpr size_t kMostKnownSockets = 20'000;

template <class Address>
Address address_in(const sockaddr_storage& storage) {
    Address address;
    std::memcpy(&address, &storage, sizeof address);
    return address;
}

std::string host_and_port(int family, const void* host, uint16_t port) {
    char text[INET6_ADDRSTRLEN];
    if (port == 0 || ::inet_ntop(family, host, text, sizeof text) == nullptr) return "";
    return family == AF_INET ? fmt::format("{}:{}", text, ntohs(port))
                             : fmt::format("[{}]:{}", text, ntohs(port));
}

std::string name_of_end(const sockaddr_storage& end) {
    if (end.ss_family == AF_INET) {
        const auto address = address_in<sockaddr_in>(end);
        return host_and_port(AF_INET, &address.sin_addr, address.sin_port);
    }
    if (end.ss_family == AF_INET6) {
        const auto address = address_in<sockaddr_in6>(end);
        return IN6_IS_ADDR_V4MAPPED(&address.sin6_addr)
                   ? host_and_port(AF_INET, &address.sin6_addr.s6_addr[12], address.sin6_port)
                   : host_and_port(AF_INET6, &address.sin6_addr, address.sin6_port);
    }
    if (end.ss_family != AF_UNIX) return "";
    auto address = address_in<sockaddr_un>(end);
    if (address.sun_path[0] == '\0' && address.sun_path[1] != '\0') address.sun_path[0] = '@';  // Abstract.
    return {address.sun_path, ::strnlen(address.sun_path, sizeof address.sun_path)};
}

std::string network_cgroups(const std::string& process) {
    const std::string all = os::read_file("/proc/" + process + "/cgroup").value_or("");
    std::string found;
    for (const std::string_view line : text::lines(all)) {
        if (line.find("net_cls") != line.npos || line.find("net_prio") != line.npos) found += line;
    }
    return found;
}

// A socket takes the class and priority of whoever receives it, so it is borrowed only where those are the
// same.
SocketEnds read_ends(uint32_t pid, int descriptor, uint64_t inode) {
    SocketEnds ends;
    if (network_cgroups(std::to_string(pid)) != network_cgroups("self")) return ends;
    const os::Descriptor process(static_cast<int>(::syscall(arch::kPidfdOpenCall, pid, 0)));
    const os::Descriptor socket(
        static_cast<int>(::syscall(arch::kPidfdGetfdCall, process.get(), descriptor, 0)));
    struct stat status {};
    if (!socket || ::fstat(socket.get(), &status) != 0 || status.st_ino != inode) return ends;
    socklen_t size = sizeof ends.peer;
    if (::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&ends.own), &size) != 0) return ends;
    if (ends.own.ss_family != AF_UNIX) {
        // Unlike getpeername, this answers while the connection is still being made. It wants the exact size.
        ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERNAME, &ends.peer, &size);
    } else {
        size = sizeof ends.peer;
        ::getpeername(socket.get(), reinterpret_cast<sockaddr*>(&ends.peer), &size);
    }
    return ends;
}

}  // namespace

std::string name_of_socket(const SocketEnds& ends, uint64_t inode) {
    if (std::string peer = name_of_end(ends.peer); !peer.empty()) return peer;
    const std::string own = name_of_end(ends.own);
    return own.empty() ? fmt::format("{}{}]", kSocketLink, inode) : own + " (own end)";
}

FileKind kind_of_file(std::string_view name, uint32_t mode) {
    if (name.starts_with("pipe:") || name.starts_with(kSocketLink)) return FileKind::pipe_or_socket;
    if (name == "anon_inode:[timerfd]") return FileKind::timer;
    if (name == "anon_inode:[eventfd]") return FileKind::counter;
    if (S_ISFIFO(mode) || S_ISSOCK(mode)) return FileKind::pipe_or_socket;
    return name.starts_with("anon_inode:") || mode == 0 || S_ISCHR(mode) ? FileKind::other : FileKind::stored;
}

OpenFile OpenFiles::describe(ThreadId thread, int descriptor) {
    const std::string path = fmt::format("/proc/{}/task/{}/fd/{}", thread.pid, thread.tid, descriptor);
    char buffer[PATH_MAX];
    std::string_view link(buffer, std::max<ssize_t>(::readlink(path.c_str(), buffer, sizeof buffer), 0));
    // The file's server may be the very thing that hangs, so it is not asked.
    struct statx status {};
    if (link.starts_with('/')) ::statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status);
    const FileKind kind = kind_of_file(link, status.stx_mode);
    if (!link.starts_with(kSocketLink)) return {kind, std::string(link)};

    link.remove_prefix(kSocketLink.size());
    const uint64_t inode = text::parse_integer<uint64_t>(text::take_until(link, ']')).value_or(0);
    if (sockets_.size() > kMostKnownSockets) sockets_.clear();
    const auto [entry, is_new] = sockets_.try_emplace(inode);
    if (is_new) entry->second = name_of_socket(read_ends(thread.pid, descriptor, inode), inode);
    return {kind, entry->second};
}

}  // namespace sepia::collector::waits
