#include "collector/backends/bpf/named_files.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <cstring>

#include "collector/backends/waits/open_files.h"

namespace sepia::collector::bpf {
namespace {

sockaddr_storage address_of(uint64_t family, const sepia_bpf_end& end) {
    sockaddr_storage storage{};
    const auto fill = [&](auto address, auto host) {
        std::memcpy(&(address.*host), end.address, sizeof(address.*host));
        std::memcpy(&storage, &address, sizeof address);
    };
    if (family == AF_INET) fill(sockaddr_in{AF_INET, end.port}, &sockaddr_in::sin_addr);
    if (family == AF_INET6) fill(sockaddr_in6{AF_INET6, end.port}, &sockaddr_in6::sin6_addr);
    if (family == AF_UNIX) fill(sockaddr_un{AF_UNIX}, &sockaddr_un::sun_path);
    return storage;
}

// As the links of /proc/PID/fd have it, but for sockets.
std::string name_in(const Contents& contents) {
    const sepia_bpf_description& file = *contents.description;
    if (const sepia_bpf_socket* socket = contents.socket)
        return waits::name_of_socket(
            {address_of(socket->family, socket->peer), address_of(socket->family, socket->own)}, file.inode);
    if (file.file_system == PIPEFS_MAGIC) return fmt::format("pipe:[{}]", file.inode);
    if (file.file_system == ANON_INODE_FS_MAGIC && !contents.path.empty())
        return fmt::format("anon_inode:{}", contents.path.front());
    return fmt::format("{}/{}", file.is_whole != 0 ? "" : "...",
                       fmt::join(contents.path.rbegin(), contents.path.rend(), "/"));
}

}  // namespace

NamedFiles::File NamedFiles::see(size_t lane, const Contents& contents, WaitRecords& records) {
    if (contents.file == nullptr) return {};
    if (lanes_.size() <= lane) lanes_.resize(lane + 1);
    File& file = lanes_[lane][*contents.file % SEPIA_BPF_NAMED_FILES];
    if (contents.description != nullptr) {
        const std::string name = name_in(contents);
        file = {*contents.file, waits::kind_of_file(name, contents.description->mode),
                names_.id_of(name, records.new_targets)};
    }
    return file.id == *contents.file ? file : File();
}

}  // namespace sepia::collector::bpf
