// What a rank's requests stand for, by handle. One handle may have several: libraries give all sends that
// ended at once the same one, and a thread may get a handle again before another has told of its end.
#pragma once

#include <utility>
#include <vector>

#include "common/containers/flat_map.h"
#include "features/mpi/collect/lane_reader.h"
#include "features/mpi/collect/trace_store.h"

namespace sepia::collector::mpi {

struct OpenRequest {
    features::mpi::Message message;  // As it began. A persistent one that is not active has no request.
    const RankGroup* peers = nullptr;
    bool is_persistent = false;
    bool is_cancelled = false;
    bool is_matched = false;  // By a probe, so `message` is what came.
    bool has_twin = false;    // The receive of MPI_Isendrecv follows its send.
};

class OpenRequests {
public:
    // For the caller to fill in. References hold until the next is added.
    OpenRequest& add(Handle handle) {
        uint32_t place = vacant_;
        if (place != kNone) {
            vacant_ = std::exchange(nodes_[place].next, kNone);
        } else {
            place = static_cast<uint32_t>(nodes_.size());
            nodes_.emplace_back();
        }
        Queue& queue = queue_of(handle);
        (queue.first == kNone ? queue.first : nodes_[queue.last].next) = place;
        queue.last = place;
        return nodes_[place].request;
    }

    // Null where it has none.
    OpenRequest* oldest(Handle handle) { return at(queue_of(handle).first); }
    OpenRequest* newest(Handle handle) {
        const Queue& queue = queue_of(handle);
        return queue.first != kNone ? at(queue.last) : nullptr;
    }

    void remove_oldest(Handle handle) {
        Queue& queue = queue_of(handle);
        if (queue.first == kNone) return;
        const uint32_t place = queue.first;
        queue.first = std::exchange(nodes_[place].next, std::exchange(vacant_, place));
    }

private:
    static constexpr uint32_t kNone = UINT32_MAX;

    struct Node {
        OpenRequest request;
        uint32_t next = kNone;
    };

    struct Queue {
        uint32_t first = kNone;
        uint32_t last = kNone;
    };

    Queue& queue_of(Handle handle) {
        return queues_.find_or_make(handle, [] { return Queue(); });
    }

    OpenRequest* at(uint32_t place) { return place != kNone ? &nodes_[place].request : nullptr; }

    FlatMap<Queue> queues_;  // Libraries use their handles again, so it stays small.
    std::vector<Node> nodes_;
    uint32_t vacant_ = kNone;
};

}  // namespace sepia::collector::mpi
