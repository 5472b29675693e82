// Receives what a target says through Intel's ITT API or sepia.h, and turns it into records.
#pragma once

#include <deque>

#include "collector/plan/plan.h"
#include "collector/records/records.h"
#include "common/os/descriptor.h"

struct SepiaInbox;
struct SepiaMessage;

namespace sepia::collector {

// Belongs to the draining thread. It trusts nothing in the memory that it shares with the target.
class Inbox {
public:
    struct News {
        std::optional<bool> paused;  // The target's latest wish.
        bool detached = false;
    };

    // Where there is no command to tell of it, or it cannot be set up, it stays empty.
    Inbox(bool has_command, const std::vector<PlannedEvent>& events, bool backend_is_paused);
    Inbox(const Inbox&) = delete;
    Inbox& operator=(const Inbox&) = delete;
    ~Inbox();

    // NAME=VALUE, for the command.
    const std::vector<std::string>& environment() const { return environment_; }

    // Readable when a client waits, or the ring fills. It may be -1.
    int descriptor() const { return doorbell_.get(); }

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
    void read_ring(News& news);
    uint32_t read_message(uint64_t position, News& news);
    void take(const SepiaMessage& message, std::string name, News& news);

    SepiaInbox* shared_ = nullptr;
    os::Descriptor doorbell_;
    std::vector<std::string> environment_;
    Notes notes_;
    bool pauses_wait_;

    uint64_t tail_ = 0;
    uint64_t head_ = 0;                                   // As of the last drain.
    std::deque<std::pair<Nanoseconds, uint64_t>> heads_;  // At earlier times, while a message is unfinished.
    std::vector<TaskRecord> pending_;                     // Beyond the last horizon.
    bool has_client_ = false;
    bool has_foreign_client_ = false;
    bool has_detached_ = false;
};

}  // namespace sepia::collector
