#include "collector/pipeline/part_series.h"

#include <algorithm>
#include "common/finalize/source_files.h"
#include "common/result/directory.h"
#include "common/result/intervals.h"
#include "common/result/ranks.h"
#include "common/text/split.h"

namespace sepia::collector {

namespace {

// Samples of the kernel, or of processes that may be other users', are not for everyone to read.
result::Readers readers_of(const Request& request, const std::vector<PlannedEvent>& events) {
    const auto samples_kernel = [](const PlannedEvent& planned) {
        return planned.is_sampled() && planned.event.kernel;
    };
    return request.scope.is_given() || std::any_of(events.begin(), events.end(), samples_kernel)
               ? result::Readers::owner
               : result::Readers::anyone;
}

}  // namespace

PartSeries::PartSeries(const Request& request, std::string directory, const result::Run& run,
                       std::vector<PlannedEvent> events, Notes notes)
    : request_(request),
      directory_(std::move(directory)),
      run_(run),
      events_(std::move(events)),
      notes_(std::move(notes)) {
    run_.regions = text::join(request.regions, ", ");
    start_part();
}

void PartSeries::start_part() {
    const auto& continuous = request_.schedule.continuous;
    if (continuous && !request_.watcher) result::remove_oldest_intervals(directory_, continuous->disk_limit);
    const std::string name = continuous  ? result::interval_name(run_.start_realtime)
                             : run_.rank ? result::rank_part_name(*run_.rank)
                                         : result::kPartName;
    recorder_.emplace(request_.watcher ? "" : directory_ + "/" + name, run_, events_,
                      request_.search_directories, readers_of(request_, events_));
    for (const Note& note : notes_) recorder_->add_note(note);
}

std::vector<finalize::Namer::SourceId> PartSeries::record(Increment increment) {
    const bool another_follows = increment.part_end && !increment.part_end->is_last;
    const Nanoseconds horizon = increment.horizon;
    auto stale_sources = recorder_->commit(std::move(increment));
    if (request_.watcher) request_.watcher(recorder_->part_in_memory());
    if (!another_follows) return stale_sources;

    finish();
    run_.start_monotonic = horizon;
    run_.start_realtime = os::read_clock(CLOCK_REALTIME) - (os::now() - horizon);
    start_part();
    return {};
}

std::vector<std::string> PartSeries::finish(const std::function<void()>& once_safe) {
    recorder_->finish();
    if (once_safe) once_safe();
    std::vector<std::string> warnings;
    if (request_.watcher) return warnings;
    if (request_.schedule.continuous) {
        recorder_->add_totals();
    } else {
        os::Progress progress(!request_.quiet);
        warnings = recorder_->finalize(progress);
        if (request_.embeds_sources)
            finalize::embed_sources(recorder_->path(), request_.search_directories, {}, warnings);
    }
    const Nanoseconds before =
        std::exchange(collector_time_before_, os::read_clock(CLOCK_PROCESS_CPUTIME_ID) +
                                                  (helpers_cpu_time_ ? helpers_cpu_time_->load() : 0));
    result::rewrite_collector_time(recorder_->path(), collector_time_before_ - before);
    return warnings;
}

}  // namespace sepia::collector
