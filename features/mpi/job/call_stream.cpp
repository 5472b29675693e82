#include "features/mpi/job/call_stream.h"

#include <fmt/format.h>

namespace sepia::analyzer::mpi {

CallStream::CallStream(const Job& job, uint32_t thread)
    : job_(&job), thread_(thread), rank_(job.threads[thread].rank) {
    const JobRank& rank = job.ranks[rank_];
    ids_ = &job.parts[rank.part];
    clock_ = &job.clocks[rank.clock];
    start_ = rank.run.from;
    time_.to = job.corrected(rank, start_);
}

bool CallStream::read() {
    for (;;) {
        const auto chunks = [this]() -> const auto& {
            return job_->threads[thread_].chunks;
        };
        try {
            // A call that was unfinished at the end of one chunk is in a later one again.
            if (reader_.next(call_) && (!call_.is_unfinished || next_chunk_ == chunks().size())) return true;
        } catch (const Error& error) {
            damage_ =
                warning(fmt::format("The calls of rank {} end early, since {}", job_->ranks[rank_].number,
                                    result::damaged_part(ids_->path, error.what()).what()));
            next_chunk_ = chunks().size();
        }
        if (next_chunk_ == chunks().size()) {
            reader_ = {{}, {}};
            *chunk_ = {};
            return false;
        }
        const StoredChunk& stored = chunks()[next_chunk_++];
        chunk_->rows = stored.calls;
        chunk_->bytes.resize(stored.ticket.size);
        job_->spill.get(stored.ticket, chunk_->bytes.data());
        reader_ = {{chunk_.get()}, {ids_->sites.size(), ids_->communicators.size()}};
    }
}

}  // namespace sepia::analyzer::mpi
