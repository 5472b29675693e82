#include "collector/pipeline/pipeline.h"

#include <sched.h>

namespace sepia::collector {
namespace {

// With the tenth of a second between drains, a killed collector loses less than a second.
constexpr Nanoseconds kCommitInterval = 690 * kMillisecond;
constexpr Nanoseconds kFirstCommitAfter = 200 * kMillisecond;
constexpr size_t kSamplesWorthWaking = 512;
constexpr size_t kBytesWorthWaking = 1 << 20;
constexpr size_t kMostRowsPerCommit = 1 << 18;
constexpr size_t kSpareBatches = 4;
constexpr unsigned kMostThreads = 16;

constexpr size_t kShedStacksAtBytes = 128 << 20;
constexpr size_t kShedSamplesAtBytes = 256 << 20;
constexpr size_t kShedStackCopy = 1024;

}  // namespace

unsigned default_unwinding_threads() {
    cpu_set_t allowed;
    const bool is_known = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;  // Not beyond 1,024 CPUs.
    return is_known ? std::min<unsigned>(CPU_COUNT(&allowed), kMostThreads) : kMostThreads;
}

Pipeline::Pipeline(StageSettings settings, Record record, std::span<const OpenLedger> ledgers,
                   unsigned most_threads)
    : resolver_(std::move(settings), ledgers),
      most_threads_(most_threads),
      record_(std::move(record)),
      next_commit_(os::now() + kFirstCommitAfter),
      resolving_([this] { run_stage(&Pipeline::resolve_batches, resolving_failure_); }),
      recording_([this] { run_stage(&Pipeline::record_increments, recording_failure_); }) {}

RecordBatch Pipeline::empty_batch() {
    RecordBatch batch = spare_batches_.try_receive().value_or(RecordBatch());
    batch.stack_limit = backlog_bytes_ > kShedStacksAtBytes ? kShedStackCopy : SIZE_MAX;
    return batch;
}

void Pipeline::submit(RecordBatch batch) {
    if (backlog_bytes_ > kShedSamplesAtBytes) batch.drop_samples();
    backlog_bytes_ += batch.memory();
    batches_.send(std::move(batch));
}

// A task record cannot: its file must be opened before the process ends.
bool Pipeline::can_wait(const RecordBatch& batch) const {
    return batch.has_only_readings() && batch.samples.size() < kSamplesWorthWaking &&
           batch.filled_bytes() < kBytesWorthWaking && batch.horizon < next_commit_ && backlog_bytes_ == 0 &&
           batch.horizon > urgent_until_ && (batch.samples.empty() || !wants_frequent_batches(batch.horizon));
}

void Pipeline::finish() {
    join();
    if (recording_failure_) std::rethrow_exception(recording_failure_);
    if (resolving_failure_) std::rethrow_exception(resolving_failure_);
}

void Pipeline::join() {
    batches_.close();
    if (resolving_.joinable()) resolving_.join();
    if (recording_.joinable()) recording_.join();
}

void Pipeline::run_stage(void (Pipeline::*stage)(), std::exception_ptr& failure) {
    try {
        (this->*stage)();
    } catch (...) {
        failure = std::current_exception();
        failed_ = true;
        batches_.close();
    }
    increments_.close();
}

void Pipeline::resolve_batches() {
    while (auto batch = batches_.receive()) {
        while (const auto source = stale_sources_.try_receive()) resolver_.forget_locations(*source);
        // More threads cost more CPU time in all, so they only help to catch up.
        resolver_.resolve(*batch, batches_.size() == 0 ? 1 : most_threads_);
        if (batch->part_end || batch->horizon >= next_commit_ ||
            resolver_.pending_rows() > kMostRowsPerCommit) {
            next_commit_ = batch->horizon + kCommitInterval;
            if (!increments_.send(resolver_.take_increment())) return;
        }
        urgent_until_ = resolver_.urgent_until();
        watches_until_ = resolver_.watches_until();
        backlog_bytes_ -= batch->memory();
        batch->clear();
        if (spare_batches_.size() < kSpareBatches) spare_batches_.send(std::move(*batch));
    }
}

void Pipeline::record_increments() {
    while (auto increment = increments_.receive()) {
        for (const auto source : record_(std::move(*increment))) stale_sources_.send(source);
    }
}

}  // namespace sepia::collector
