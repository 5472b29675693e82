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

inline std::optional<OpenRequest> RankMessages::open(Step step, const Envelope& envelope, uint32_t site) {
    if (envelope.peer < kAny && step != Step::collective) return std::nullopt;
    const Communicators::Known* communicator = communicators_.use(envelope.handle);
    if (communicator == nullptr) {
        ++strays_;
        return std::nullopt;
    }
    const RankGroup& peers = communicator->peers();
    return OpenRequest{.message = {.step = step,
                                   .communicator = communicator->row.value_or(0),
                                   .peer = peers.world_rank_of(envelope.peer),
                                   .tag = envelope.tag,
                                   .bytes = envelope.bytes,
                                   .site = site},
                       .peers = &peers};
}

std::optional<OpenRequest> RankMessages::open_collective(const RawCall& raw, uint32_t site) {
    std::optional<OpenRequest> request = open(Step::collective, raw.collective, site);
    if (!request) return request;
    request->message.received_bytes = raw.got;
    if (raw.collective.peer == SEPIA_MPI_OWN_ROOT) request->message.peer = rank_;
    return request;
}

// A send, post or collective that no status of this call ends.
inline void RankMessages::begin(const RawCall& raw, OpenRequest request) {
    request.is_persistent = kFunctions[raw.function()].mode == SEPIA_MPI_PREPARES;
    if (raw.has(SEPIA_MPI_MADE) && !request.is_persistent) request.message.request = ++last_request_;
    if (!request.is_persistent) messages_.push_back(request.message);
    if (raw.has(SEPIA_MPI_MADE)) requests_.add(raw.made, request);
}

inline void RankMessages::add_transfers(const RawCall& raw, uint32_t site) {
    auto receive = raw.has(SEPIA_MPI_FROM) ? open(Step::post, raw.from, site) : std::nullopt;
    if (auto send = raw.has(SEPIA_MPI_TO) ? open(Step::send, raw.to, site) : std::nullopt) {
        send->has_twin = receive.has_value();
        begin(raw, *send);
    }
    if (!receive) return;
    if (raw.statuses.empty()) return begin(raw, *receive);
    receive->message.step = Step::receive;
    fill_in(receive->message, *receive->peers, raw.statuses.front());
    messages_.push_back(receive->message);
}

void RankMessages::add_probe(const RawCall& raw, uint32_t site) {
    auto seen = raw.has(SEPIA_MPI_FROM) ? open(Step::probed, raw.from, site) : std::nullopt;
    if (!seen || raw.statuses.empty()) return;
    fill_in(seen->message, *seen->peers, raw.statuses.front());
    messages_.push_back(seen->message);
    if (!raw.has(SEPIA_MPI_MADE)) return;
    seen->message.step = Step::post;
    seen->message.request = ++last_request_;
    seen->is_matched = true;
    messages_.push_back(seen->message);
    matched_.add(raw.made, *seen);
}

void RankMessages::add_matched_receive(const RawCall& raw, uint32_t site) {
    const OpenRequest* probed = raw.given.empty() ? nullptr : matched_.oldest(raw.given.front());
    if (probed == nullptr) return;
    OpenRequest request = *probed;
    matched_.remove_oldest(raw.given.front());
    request.message.site = site;
    if (raw.has(SEPIA_MPI_MADE)) return requests_.add(raw.made, request);
    request.message.step = Step::receive;
    messages_.push_back(request.message);
}

void RankMessages::change_requests(const RawCall& raw) {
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

void RankMessages::add_awaited(const RawCall& raw, uint32_t site) {
    const uint64_t strays = strays_;
    const auto add = [this](const OpenRequest& request) {
        messages_.emplace_back(request.message).step = awaiting(request.message.step);
    };
    const auto add_own = [&](const std::optional<OpenRequest>& request) {
        if (!request) return;
        if (request->message.step != Step::post && kFunctions[raw.function()].mode == SEPIA_MPI_BLOCKS)
            messages_.push_back(request->message);
        add(*request);
    };
    if (raw.has(SEPIA_MPI_TO)) add_own(open(Step::send, raw.to, site));
    if (raw.has(SEPIA_MPI_FROM)) add_own(open(Step::post, raw.from, site));
    if (raw.has(SEPIA_MPI_COLLECTIVE)) add_own(open_collective(raw, site));
    const bool is_matched = kFunctions[raw.function()].shape == SEPIA_MPI_MATCHED_RECEIVE;
    for (const Handle handle : raw.given) {
        const OpenRequest* request = (is_matched ? matched_ : requests_).newest(handle);
        if (request != nullptr && request->message.request != 0) add(*request);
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
        if (const auto collective = open_collective(raw, call.site)) begin(raw, *collective);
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
