// Names what a descriptor of the target refers to: a file by its path, and a socket by its peer.
#pragma once

#include <sys/socket.h>

#include <string>
#include <unordered_map>

#include "collector/backends/waits/thread_files.h"
#include "collector/records/wait_records.h"

namespace sepia::collector::waits {

struct OpenFile {
    FileKind kind = FileKind::other;
    std::string name;  // Empty where it is not known.
};

// Each is zero beyond what is known of it.
struct SocketEnds {
    sockaddr_storage peer{};
    sockaddr_storage own{};
};

// "10.0.0.7:5432", "[::1]:80" or "/run/db.sock". Without a peer's name it is the socket's own, and without
// that "socket:[INODE]".
std::string name_of_socket(const SocketEnds& ends, uint64_t inode);

// `name` is as the links of /proc/PID/fd have it. Only a path needs its `mode`.
FileKind kind_of_file(std::string_view name, uint32_t mode);

class OpenFiles {
public:
    OpenFile describe(ThreadId thread, int descriptor);

private:
    std::unordered_map<uint64_t, std::string> sockets_;  // By inode.
};

}  // namespace sepia::collector::waits
