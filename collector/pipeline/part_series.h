// The parts that a collection writes: one, or under --continuous a new one at each interval.
#pragma once

#include <atomic>
#include <memory>

#include "collector/pipeline/recorder.h"
#include "collector/request/request.h"

namespace sepia::collector {

// Belongs to the writing thread while the pipeline runs, and to the caller before and after.
class PartSeries {
public:
    PartSeries(const Request& request, std::string directory, const result::Run& run,
               std::vector<PlannedEvent> events, Notes notes);

    Recorder& current() { return *recorder_; }

    // Counts as the collector's own.
    void add_cpu_time(std::shared_ptr<std::atomic<Nanoseconds>> time) { helpers_cpu_time_ = std::move(time); }

    // As Recorder::commit. Where that ends a part and another follows, starts that.
    std::vector<finalize::Namer::SourceId> record(Increment increment);

    // Closes the current part as collected, and then finalizes it. An interval gets no lines, since reading
    // DWARF every minute would cost more than the sampling does. Returns the warnings.
    std::vector<std::string> finish(const std::function<void()>& once_safe = {});

private:
    void start_part();

    const Request& request_;
    std::string directory_;
    result::Run run_;  // As at the current part's start.
    std::vector<PlannedEvent> events_;
    Notes notes_;
    Nanoseconds collector_time_before_ = 0;
    std::shared_ptr<std::atomic<Nanoseconds>> helpers_cpu_time_;
    std::optional<Recorder> recorder_;
};

}  // namespace sepia::collector
