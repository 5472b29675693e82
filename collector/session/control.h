// How `sepia control` reaches a running collection: datagrams on an abstract Unix socket that is named after
// the result directory. So nothing is left behind, and the result's file system need not support sockets.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/os/descriptor.h"

namespace sepia::collector {

enum class ControlAction : uint8_t { pause, resume, mark, stop, status };

inline constexpr size_t kLongestMarkName = 1000;

struct ControlRequest {
    ControlAction action = ControlAction::status;
    std::string mark_name;
};

// Obeys the collection's own user and root.
class ControlServer {
public:
    // Without a descriptor where the name is taken, or a sandbox denies sockets.
    ControlServer(const std::string& directory, std::optional<uint32_t> rank);
    ControlServer(const ControlServer&) = delete;
    ControlServer& operator=(const ControlServer&) = delete;
    ~ControlServer();  // Answers those who asked to stop, so that they find the result finished.

    int descriptor() const { return socket_.get(); }
    bool is_taken() const { return is_taken_; }

    // Answers each waiting request with what `act` returns.
    void serve(const std::function<std::string(const ControlRequest&)>& act);

private:
    os::Descriptor socket_;
    bool is_taken_ = false;
    std::vector<std::string> stoppers_;  // Their addresses.
};

// The answer of the collection that writes to `directory`, or those of its ranks on this machine. Throws
// Error where there is none, or one refuses.
std::string send_control(const std::string& directory, const ControlRequest& request);

}  // namespace sepia::collector
