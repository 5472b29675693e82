// Reads one thread's calls, a chunk at a time, in the job's time and with the job's ids.
#pragma once

#include <memory>
#include <optional>

#include "features/mpi/job/job.h"

namespace sepia::analyzer::mpi {

class CallStream {
public:
    CallStream(const Job& job, uint32_t thread);

    // False after the last call, and at damage.
    bool next() {
        if (!read()) return false;
        const Time enter = start_ + static_cast<Time>(call_.enter);
        const Time offset = clock_->at(enter);
        const Time leave = start_ + static_cast<Time>(call_.leave);
        time_.from = std::max(enter + offset, time_.to);
        time_.to = std::max(leave + (leave - enter < kSteadyFor ? offset : clock_->at(leave)), time_.from);
        return true;
    }

    // Its times and ids are the part's own. The functions below give the job's.
    const Call& call() const { return call_; }
    Period time() const { return time_; }
    uint32_t site() const { return ids_->sites[call_.site]; }
    uint32_t site_of(const Message& message) const { return ids_->sites[message.site]; }
    uint32_t communicator_of(const Message& message) const {
        return ids_->communicators[message.communicator];
    }

    uint32_t thread() const { return thread_; }
    uint32_t rank() const { return rank_; }

    // Why it ended early, if it did.
    const std::optional<Note>& damage() const { return damage_; }

private:
    // No clock drifts by a nanosecond in this time.
    static constexpr Time kSteadyFor = 2 * kMicrosecond;

    bool read();

    Call call_;
    Period time_{-kNever, -kNever};
    const Job* job_;
    const PartIds* ids_;
    const Correction* clock_;
    Time start_;
    uint32_t thread_;
    uint32_t rank_;
    features::mpi::CallReader reader_{{}, {}};
    size_t next_chunk_ = 0;
    std::unique_ptr<result::Chunk> chunk_ = std::make_unique<result::Chunk>();
    std::optional<Note> damage_;
};

}  // namespace sepia::analyzer::mpi
