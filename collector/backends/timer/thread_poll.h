// Polls every thread for `collect threading`, where there are no records of context switches.
#pragma once

#include "collector/backends/timer/polled_thread.h"
#include "collector/backends/timer/process_tree.h"
#include "collector/backends/timer/record_builder.h"

namespace sepia::collector::timer {

class ThreadPoll {
public:
    ThreadPoll(const std::vector<uint32_t>& roots, bool is_launched);

    // After the batch's samples have gone to `builder`, through which this makes threads and mappings known.
    void poll(RecordBuilder& builder, RecordBatch& batch);

    void see_stop(uint32_t tid);

    // After a pause.
    void start_afresh();

private:
    struct Known {
        uint32_t pid = 0;
        std::string name;
        std::optional<PolledThread> polled;  // Nothing until it is found, after a pause, and at its end.
        Nanoseconds seen = 0;
    };
    struct Code {
        std::string fingerprint;
        Nanoseconds trusted_until = 0;
    };

    void poll_thread(const WatchedThread& thread, RecordBuilder& builder, RecordBatch& batch);
    bool add_thread_and_mappings(ThreadId id, const std::string& name, RecordBuilder& builder,
                                 RecordBatch& batch);

    ProcessTree tree_;
    uint64_t own_image_;  // A launched child has it too, until its exec; else 0.
    std::map<uint32_t, Known> threads_;
    std::map<uint32_t, Code> code_;
    Nanoseconds last_poll_ = 0;
};

}  // namespace sepia::collector::timer
