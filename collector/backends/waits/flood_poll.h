// Stands in for the records of context switches while they are turned off: the scheduler's totals stay exact.
#pragma once

#include <map>

#include "collector/backends/timer/polled_thread.h"
#include "collector/records/records.h"

namespace sepia::collector::waits {

class FloodPoll {
public:
    // Just after the records were turned off.
    explicit FloodPoll(const std::vector<timer::ThreadId>& threads);

    // Adds the switches up to the batch's horizon. It learns of new threads from the batch's task records.
    void poll(RecordBatch& batch);

private:
    struct Thread {
        timer::ThreadId id;
        timer::PolledThread polled;
        Nanoseconds polled_at = 0;
    };

    std::map<uint32_t, Thread> threads_;
    std::vector<SwitchRecord> found_;
};

}  // namespace sepia::collector::waits
