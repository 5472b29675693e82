#include "features/mpi/collect/rank_messages.h"

#include "features/mpi/collect/function_table.h"

namespace sepia::collector::mpi {
namespace {

using features::mpi::kAny;
using features::mpi::Message;
using features::mpi::Step;

static_assert(SEPIA_MPI_WILDCARD == kAny && SEPIA_MPI_NOBODY == features::mpi::kNoRank);

Step awaiting(Step begun) {
    if (begun == Step::post) return Step::awaits_receive;
    return begun == Step::send ? Step::awaits_send : Step::awaits_collective;
}

// What the status adds to a receive.
void fill_in(Message& message, const RankGroup& peers, const Envelope& status) {
    if (message.peer == kAny) message.peer = peers.world_rank_of(status.peer);
    if (message.tag == kAny) message.tag = status.tag;
    if (status.bytes != SEPIA_MPI_CANCELLED) message.bytes = status.bytes;
}

}  // namespace

// Filled in where it lies: a copy of what was just written field by field would stall the CPU.
inline const RankGroup* RankMessages::add(Step step, const Envelope& envelope, uint32_t site) {
    if (envelope.peer < kAny && step != Step::collective) return nullptr;
    const Communicators::Known* communicator = communicators_.use(envelope.handle);
    if (communicator == nullptr) {
        ++strays_;
        return nullptr;
    }
    const RankGroup& peers = communicator->peers();
    Message& message = messages_.emplace_back();
    message.step = step;
    message.communicator = communicator->row.value_or(0);
    message.peer = peers.world_rank_of(envelope.peer);
    message.tag = envelope.tag;
    message.bytes = envelope.bytes;
    message.site = site;
    return &peers;
}

inline const RankGroup* RankMessages::add_collective(const RawCall& raw, uint32_t site) {
    const RankGroup* peers = add(Step::collective, raw.collective, site);
    if (peers == nullptr) return nullptr;
    messages_.back().received_bytes = raw.got;
    if (raw.collective.peer == SEPIA_MPI_OWN_ROOT) messages_.back().peer = rank_;
    return peers;
}

inline void RankMessages::keep_last_open(const RawCall& raw, const RankGroup* peers, bool has_twin) {
    if (peers == nullptr || !raw.has(SEPIA_MPI_MADE)) return;
    const bool is_persistent = kFunctions[raw.function()].mode == SEPIA_MPI_PREPARES;
    if (!is_persistent) messages_.back().request = ++last_request_;
    OpenRequest& request = requests_.add(raw.made);
    request.peers = peers;
    request.is_persistent = is_persistent;
    request.is_cancelled = request.is_matched = false;
    request.has_twin = has_twin;
    request.message = messages_.back();
    if (is_persistent) messages_.pop_back();
}

inline void RankMessages::add_transfers(const RawCall& raw, uint32_t site) {
    const bool receives = raw.has(SEPIA_MPI_FROM) && raw.from.peer >= kAny;
    if (raw.has(SEPIA_MPI_TO)) keep_last_open(raw, add(Step::send, raw.to, site), receives);
    if (!receives) return;
    if (raw.statuses.empty()) return keep_last_open(raw, add(Step::post, raw.from, site), false);
    if (const RankGroup* peers = add(Step::receive, raw.from, site))
        fill_in(messages_.back(), *peers, raw.statuses.front());
}

[[gnu::noinline]] void RankMessages::add_probe(const RawCall& raw, uint32_t site) {
    if (!raw.has(SEPIA_MPI_FROM) || raw.statuses.empty()) return;
    const RankGroup* peers = add(Step::probed, raw.from, site);
    if (peers == nullptr) return;
    fill_in(messages_.back(), *peers, raw.statuses.front());
    if (!raw.has(SEPIA_MPI_MADE)) return;
    Message post = messages_.back();
    post.step = Step::post;
    post.request = ++last_request_;
    messages_.push_back(post);
    matched_.add(raw.made) = {.message = post, .peers = peers, .is_matched = true};
}

[[gnu::noinline]] void RankMessages::add_matched_receive(const RawCall& raw, uint32_t site) {
    const OpenRequest* probed = raw.given.empty() ? nullptr : matched_.oldest(raw.given.front());
    if (probed == nullptr) return;
    OpenRequest request = *probed;
    matched_.remove_oldest(raw.given.front());
    request.message.site = site;
    if (raw.has(SEPIA_MPI_MADE)) {
        requests_.add(raw.made) = request;
    } else {
        messages_.emplace_back(request.message).step = Step::receive;
    }
}

[[gnu::noinline]] void RankMessages::change_requests(const RawCall& raw) {
    const SepiaMpiShape shape = kFunctions[raw.function()].shape;
    for (const Handle handle : raw.given) {
        OpenRequest* request =
            shape == SEPIA_MPI_FREE_REQUEST ? requests_.oldest(handle) : requests_.newest(handle);
        if (request == nullptr) continue;
        if (shape == SEPIA_MPI_CANCEL) {
            request->is_cancelled = true;
        } else if (shape == SEPIA_MPI_FREE_REQUEST) {
            // No status will say so, but a receive that is cancelled and freed was not meant to take place.
            if (request->is_cancelled && request->message.step == Step::post && request->message.request != 0)
                messages_.emplace_back(request->message).step = Step::cancelled;
            if (request->has_twin) requests_.remove_oldest(handle);
            requests_.remove_oldest(handle);
        } else if (request->is_persistent) {
            request->message.request = ++last_request_;
            request->is_cancelled = false;
            messages_.push_back(request->message);
        }
    }
}

// The status of a send says nothing, but whether it was cancelled.
inline void RankMessages::end(const Envelope& status) {
    for (bool is_twin = false;; is_twin = true) {
        OpenRequest* request = requests_.oldest(status.handle);
        if (request == nullptr || request->message.request == 0) return;
        Message& message = messages_.emplace_back(request->message);
        if (request->is_cancelled && status.bytes == SEPIA_MPI_CANCELLED) {
            message.step = Step::cancelled;
        } else if (message.step == Step::post) {
            message.step = Step::receive;
            // MPICH leaves junk in the status of MPI_Isendrecv.
            if (!request->is_matched && !is_twin) fill_in(message, *request->peers, status);
        } else {
            message.step = message.step == Step::send ? Step::send_done : Step::collective_done;
        }
        request->message.request = 0;
        const bool has_twin = request->has_twin;
        if (!request->is_persistent) requests_.remove_oldest(status.handle);
        if (!has_twin) return;
    }
}

[[gnu::noinline]] void RankMessages::add_awaited(const RawCall& raw, uint32_t site) {
    const uint64_t strays = strays_;
    const auto await_last = [&](const RankGroup* peers) {
        if (peers == nullptr) return;
        const Message begun = messages_.back();
        if (begun.step != Step::post && kFunctions[raw.function()].mode == SEPIA_MPI_BLOCKS)
            messages_.push_back(begun);
        messages_.back().step = awaiting(begun.step);
    };
    if (raw.has(SEPIA_MPI_TO)) await_last(add(Step::send, raw.to, site));
    if (raw.has(SEPIA_MPI_FROM)) await_last(add(Step::post, raw.from, site));
    if (raw.has(SEPIA_MPI_COLLECTIVE)) await_last(add_collective(raw, site));
    const bool is_matched = kFunctions[raw.function()].shape == SEPIA_MPI_MATCHED_RECEIVE;
    for (const Handle handle : raw.given) {
        const OpenRequest* request = (is_matched ? matched_ : requests_).newest(handle);
        if (request != nullptr && request->message.request != 0)
            messages_.emplace_back(request->message).step = awaiting(request->message.step);
    }
    strays_ = strays;
}

inline void RankMessages::finish(const RawCall& raw, features::mpi::Call& call) {
    uint64_t given = raw.has(SEPIA_MPI_BYTES) && !raw.has(SEPIA_MPI_FAILED) ? raw.bytes : 0;
    uint64_t got = 0;
    for (const Message& message : messages_) {
        if (message.step == Step::send || message.step == Step::collective) {
            given += message.bytes;
            got += message.received_bytes;
        } else if (message.step == Step::receive && message.request == 0) {
            got += message.bytes;
        }
    }
    call.bytes = given != 0 ? given : got;
    call.messages = messages_;
}

void RankMessages::describe_ended(const RawCall& raw, features::mpi::Call& call) {
    messages_.clear();
    const SepiaMpiShape shape = kFunctions[raw.function()].shape;
    if (raw.has(SEPIA_MPI_IDLE)) {
        add_awaited(raw, call.site);
    } else if (raw.has(SEPIA_MPI_FAILED)) {
        // It has no messages.
    } else if (shape >= SEPIA_MPI_SEND && shape <= SEPIA_MPI_REPLACE) {
        add_transfers(raw, call.site);
    } else if (shape >= SEPIA_MPI_ONE && shape <= SEPIA_MPI_SOME) {
        for (const Envelope& status : raw.statuses) end(status);
    } else if (raw.has(SEPIA_MPI_COLLECTIVE)) {
        keep_last_open(raw, add_collective(raw, call.site), false);
    } else if (shape >= SEPIA_MPI_START && shape <= SEPIA_MPI_FREE_REQUEST) {
        change_requests(raw);
    } else if (shape == SEPIA_MPI_PROBE || shape == SEPIA_MPI_MATCHED_PROBE) {
        add_probe(raw, call.site);
    } else if (shape == SEPIA_MPI_MATCHED_RECEIVE) {
        add_matched_receive(raw, call.site);
    }
    for (const NewCommunicator& made : raw.communicators) communicators_.add(made);
    finish(raw, call);
}

void RankMessages::describe_unfinished(const RawCall& raw, features::mpi::Call& call) {
    messages_.clear();
    add_awaited(raw, call.site);
    finish(raw, call);
}

}  // namespace sepia::collector::mpi
