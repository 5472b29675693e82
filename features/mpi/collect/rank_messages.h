// Works out what each call of one rank did about messages, from its handles and statuses.
#pragma once

#include "features/mpi/collect/communicators.h"
#include "features/mpi/collect/open_requests.h"

namespace sepia::collector::mpi {

class RankMessages {
public:
    RankMessages(TraceStore& store, const SepiaMpiRank& rank)
        : rank_(static_cast<int32_t>(rank.rank)), communicators_(store, rank) {}

    // Both fill in the call's bytes and messages, which last until the next use. It must have its site.
    // Calls come in the order in which they ended, whatever their thread.
    void describe_ended(const RawCall& raw, features::mpi::Call& call);
    void describe_unfinished(const RawCall& raw, features::mpi::Call& call);

    // The messages that were left out, as their communicator was made unseen.
    uint64_t strays() const { return strays_; }

private:
    using Message = features::mpi::Message;
    using Step = features::mpi::Step;

    // Both give the group of the new message's peer. There is none for MPI_PROC_NULL, or an unknown
    // communicator.
    const RankGroup* add(Step step, const Envelope& envelope, uint32_t site);
    const RankGroup* add_collective(const RawCall& raw, uint32_t site);

    // Where the call has made a request for the message that was just added.
    void keep_last_open(const RawCall& raw, const RankGroup* peers, bool has_twin);

    void add_transfers(const RawCall& raw, uint32_t site);
    void add_probe(const RawCall& raw, uint32_t site);
    void add_matched_receive(const RawCall& raw, uint32_t site);
    void change_requests(const RawCall& raw);
    void end(const Envelope& status);
    void add_awaited(const RawCall& raw, uint32_t site);
    void finish(const RawCall& raw, features::mpi::Call& call);

    int32_t rank_;
    Communicators communicators_;
    OpenRequests requests_;
    OpenRequests matched_;  // By MPI_Message.
    std::vector<Message> messages_;
    uint64_t last_request_ = 0;
    uint64_t strays_ = 0;
};

}  // namespace sepia::collector::mpi
