// The draining thread's loop: feeds the pipeline, follows the schedule, and obeys `sepia control`.
#pragma once

#include <poll.h>

#include "collector/energy/meter.h"
#include "collector/instrumentation/inbox.h"
#include "collector/launch/supervisor.h"
#include "collector/pipeline/pipeline.h"
#include "collector/processes/process_watch.h"
#include "collector/request/request.h"
#include "collector/session/control.h"
#include "collector/session/cpu_budget.h"
#include "collector/session/cpu_meter.h"

namespace sepia::collector {

class Session {
public:
    struct Parts {
        Backend& backend;
        Pipeline& pipeline;
        Supervisor& supervisor;
        CpuMeter& meter;
        ControlServer& control;
        Inbox& inbox;
        energy::Meter& energy;
        ProcessWatch& processes;
    };

    // Made just before a launched target is released.
    Session(const Schedule& schedule, std::string part_path, Parts parts);

    // Until the target or the schedule ends, or the pipeline fails. Then stops the backend, and ends the
    // part.
    void run();

private:
    bool is_over() const;
    Nanoseconds next_drain() const;
    void wait_for_drain(std::vector<pollfd>& watched);
    void drain(std::optional<PartEnd> part_end = std::nullopt);
    void follow_schedule(Nanoseconds now);
    CpuBudget::Usage usage() const;
    void hold_budget();
    void set_paused(bool paused);
    void pause_backend(bool paused);
    void heed(const Inbox::News& news);
    CpuTime take_active_time();
    std::string obey(const ControlRequest& request);

    Schedule schedule_;
    std::string part_path_;
    Parts parts_;
    Nanoseconds start_ = os::now();
    Nanoseconds next_review_ = start_;
    Nanoseconds part_start_ = start_;
    std::optional<CpuBudget> budget_;

    bool paused_ = false;
    bool backend_paused_ = paused_;
    bool stopping_ = false;
    CpuTime metered_;      // The meter's reading when it was last accounted for.
    CpuTime active_time_;  // Of this part, up to then.
    uint64_t samples_ = 0;
    uint64_t task_records_ = 0;
    uint64_t lost_samples_ = 0;
    uint64_t marks_ = 0;

    // For the next batch.
    std::optional<RecordBatch> begun_;
    std::vector<TaskRecord> records_;
    Notes notes_;
};

}  // namespace sepia::collector
