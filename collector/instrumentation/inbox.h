// Receives what a target says through Intel's ITT API or sepia.h, and turns it into records.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/plan/plan.h"
#include "collector/records/records.h"
#include "collector/transport/channel.h"

namespace sepia::collector {

// Belongs to the draining thread.
class Inbox {
public:
    struct News {
        std::optional<bool> paused;  // The target's latest wish.
        bool detached = false;
    };

    // Where there is no command to tell of it, or it cannot be set up, it stays empty.
    Inbox(bool has_command, const std::vector<PlannedEvent>& events, bool backend_is_paused);

    // NAME=VALUE, for the command.
    const std::vector<std::string>& environment() const { return environment_; }

    // Readable when a client waits, or a ring fills. It may be -1.
    int descriptor() const { return channel_ ? channel_->doorbell() : -1; }

    // Adds the records up to the batch's horizon.
    News drain(RecordBatch& batch, bool is_last);

    // A client resumes without waiting, so the backend must run throughout, and time alone decides what is
    // kept. Counters cannot be filtered so, and with those each pause and resume waits instead.
    bool needs_backend_running() const { return has_client_ && !pauses_wait_; }
    void set_backend_paused(bool paused);

    // Lets the clients go on whose messages were in the last drain.
    void acknowledge();

private:
    void open(bool backend_is_paused);
    void offer(const char* variable, const std::string& library);
    void take(const SepiaRecord& sent, std::string_view payload, RecordBatch& batch, News& news);

    std::optional<transport::Channel> channel_;
    std::vector<std::string> environment_;
    Notes notes_;
    bool pauses_wait_;
    bool has_client_ = false;
    bool has_foreign_client_ = false;
    bool has_detached_ = false;
};

}  // namespace sepia::collector
