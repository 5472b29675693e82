// Learns from /proc what the backend does not say of the target's processes. It belongs to the draining
// thread, which hears of an exec first: a short-lived process would be gone before the resolving thread did.
#pragma once

#include <unordered_map>

#include "collector/processes/family_poll.h"
#include "collector/processes/starvation_meter.h"

namespace sepia::collector {

class ProcessWatch {
public:
    struct Settings {
        Target target;
        std::vector<std::string> command;  // The launched one.
        std::optional<TaskNews> news;      // Nothing where processes are not followed.
        ArgumentPolicy arguments;
        bool is_frugal = false;  // It looks no more often than the rings are drained anyway.
    };

    // Just before a launched target is released.
    explicit ProcessWatch(Settings settings);

    // When `look` is due; and when a drain is, so that an exec is heard of in time.
    Nanoseconds next_look() const { return next_look_; }
    Nanoseconds next_drain() const { return next_drain_; }

    void look();

    // Just after the backend's.
    void drain(RecordBatch& batch, bool ends_part);

    StarvationMeter& starvation() { return starvation_; }

private:
    void read_awaited();

    Settings settings_;
    StarvationMeter starvation_;
    std::optional<FamilyPoll> poll_;
    // By pid, how often the arguments of a new program were found not to be there yet.
    std::unordered_map<uint32_t, unsigned> awaited_;
    ProcessRecords pending_;
    Nanoseconds last_change_ = 0;
    Nanoseconds next_look_ = UINT64_MAX;
    Nanoseconds next_drain_ = UINT64_MAX;
};

}  // namespace sepia::collector
