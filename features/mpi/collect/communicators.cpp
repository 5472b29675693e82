// MPI has all members make their communicators from one parent in the same order. So the parent, the members,
// and how many such came before, tell each from all others.
#include "features/mpi/collect/communicators.h"

#include "features/mpi/collect/function_table.h"

namespace sepia::collector::mpi {

Communicators::Communicators(TraceStore& store, const SepiaMpiRank& rank) : store_(store) {
    const auto add_predefined = [&](Handle handle, const char* name, uint64_t identity, uint32_t first,
                                    uint32_t count) {
        const features::mpi::Members members{
            .first = static_cast<int32_t>(first), .stride = 1, .count = count};
        known_[handle] = {.identity = identity, .local = store.group_of({members}), .name = name};
    };
    add_predefined(rank.world, "MPI_COMM_WORLD", 1, 0, rank.world_size);
    add_predefined(rank.self, "MPI_COMM_SELF", hash_together(2, rank.rank), rank.rank, 1);
}

[[gnu::noinline]] void Communicators::add(const NewCommunicator& made) {
    last_ = nullptr;
    const auto found = known_.find(made.parent);
    Known& parent = found != known_.end() ? found->second : no_parent_;
    Known child{.local = parent.local, .remote = parent.remote, .name = kFunctions[made.function].name};
    if (!made.local.empty()) {
        child.local = store_.group_of(made.local);
        child.remote = store_.group_of(made.remote);
    }
    if (child.local == nullptr) {
        known_.erase(made.handle);
        return;
    }
    // A sum, since each side of an intercommunicator has the groups the other way round.
    const uint64_t members = child.local->hash + (child.remote != nullptr ? child.remote->hash : 0);
    child.identity = hash_together(hash_together(parent.identity, members), parent.descendants[members]++);
    known_[made.handle] = std::move(child);
}

[[gnu::noinline]] const Communicators::Known* Communicators::look_up(Handle handle) {
    const auto found = known_.find(handle);
    if (found == known_.end()) return nullptr;
    Known& known = found->second;
    if (!known.row)
        known.row = store_.add_communicator(known.identity, *known.local, known.remote, known.name);
    last_handle_ = handle;
    return last_ = &known;
}

}  // namespace sepia::collector::mpi
