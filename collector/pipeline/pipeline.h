// Runs the resolver and the recorder on a thread each, so that draining never waits for files or SQLite.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

#include "collector/pipeline/channel.h"
#include "collector/pipeline/resolver.h"

namespace sepia::collector {

// One for each CPU that this thread may run on, up to a limit.
unsigned default_unwinding_threads();

// Its methods are for the draining thread. Under overload it sheds stack depth first and samples next, counts
// both, and never drops a task record.
class Pipeline {
public:
    // Does what Recorder::commit does, on the writing thread.
    using Record = std::function<std::vector<finalize::Namer::SourceId>(Increment)>;

    Pipeline(StageSettings settings, Record record, std::span<const OpenLedger> ledgers = {},
             unsigned most_threads = default_unwinding_threads());
    Pipeline(const Pipeline&) = delete;
    Pipeline& operator=(const Pipeline&) = delete;
    ~Pipeline() { join(); }

    RecordBatch empty_batch();
    void submit(RecordBatch batch);

    // Whether it may go on filling. Each batch wakes the resolver to cold caches, so fewer cost less.
    bool can_wait(const RecordBatch& batch) const;

    bool wants_frequent_batches(Nanoseconds now) const { return now < watches_until_; }

    // True once a stage has stopped, as on a full disk.
    bool failed() const { return failed_; }

    // After the batch that ends the last part: waits until all is committed. Throws what stopped a stage.
    void finish();

private:
    void resolve_batches();
    void record_increments();
    void run_stage(void (Pipeline::*stage)(), std::exception_ptr& failure);
    void join();

    Resolver resolver_;
    const unsigned most_threads_;
    Record record_;

    Channel<RecordBatch> batches_;  // Bounded through `backlog_bytes_`, since sending must not wait.
    std::atomic<size_t> backlog_bytes_ = 0;
    std::atomic<Nanoseconds> next_commit_;
    std::atomic<Nanoseconds> urgent_until_ = 0;
    std::atomic<Nanoseconds> watches_until_ = 0;
    Channel<RecordBatch> spare_batches_;
    Channel<Increment> increments_{16};
    Channel<finalize::Namer::SourceId> stale_sources_;

    std::atomic<bool> failed_ = false;
    std::exception_ptr resolving_failure_;
    std::exception_ptr recording_failure_;
    std::thread resolving_;
    std::thread recording_;
};

}  // namespace sepia::collector
