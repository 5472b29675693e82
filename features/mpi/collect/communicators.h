// One rank's communicators by handle, each with an identity that all its members arrive at by themselves.
#pragma once

#include <map>
#include <unordered_map>

#include "features/mpi/collect/lane_reader.h"
#include "features/mpi/collect/trace_store.h"

namespace sepia::collector::mpi {

class Communicators {
public:
    struct Known {
        uint64_t identity = 0;
        const RankGroup* local = nullptr;
        const RankGroup* remote = nullptr;
        const char* name = "";
        std::optional<uint32_t> row;               // Only once it is used.
        std::map<uint64_t, uint64_t> descendants;  // How many it has had with the same members.

        const RankGroup& peers() const { return remote != nullptr ? *remote : *local; }
    };

    Communicators(TraceStore& store, const SepiaMpiRank& rank);

    // It replaces the one that had this handle, so freeing needs no record.
    void add(const NewCommunicator& made);

    // With its row. Null for one that was made unseen.
    const Known* use(Handle handle) {
        return handle == last_handle_ && last_ != nullptr ? last_ : look_up(handle);
    }

private:
    const Known* look_up(Handle handle);

    TraceStore& store_;
    std::unordered_map<Handle, Known> known_;
    Known no_parent_;
    Handle last_handle_ = 0;
    const Known* last_ = nullptr;
};

}  // namespace sepia::collector::mpi
