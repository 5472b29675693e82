// How many bytes a rank gives to a collective, and how many it gets. Only the arguments that MPI reads on
// this rank are read: the others may be anything.
#include "runtime/mpi/call.h"

struct Volume {
    uint64_t given;
    uint64_t got;
};

struct Party {
    int rank;
    int local_size;
    int sources;  // The communicator's size, that of its remote group, or the number of neighbours.
    int destinations;
    bool is_inter;
};

static bool is_among_neighbours(const struct Call* call) {
    return call->entry->function >= SEPIA_MPI_Neighbor_allgather &&
           call->entry->function <= SEPIA_MPI_Neighbor_alltoallw_init;
}

static void count_neighbours(Word communicator, struct Party* party) {
    int topology = -1;
    int count = 0;
    mpi.Topo_test(communicator, &topology);
    if (topology == abi.cartesian) {
        mpi.Cartdim_get(communicator, &count);
        count *= 2;
    } else if (topology == abi.graph) {
        mpi.Graph_neighbors_count(communicator, party->rank, &count);
    } else if (topology >= 0) {
        mpi.Dist_graph_neighbors_count(communicator, &party->sources, &party->destinations, &count);
        return;
    }
    party->sources = party->destinations = count;
}

static struct Party party_of(const struct Call* call, Word communicator) {
    struct Party party = {0};
    int is_inter = 0;
    mpi.Comm_rank(communicator, &party.rank);
    mpi.Comm_size(communicator, &party.local_size);
    mpi.Comm_test_inter(communicator, &is_inter);
    party.is_inter = is_inter != 0;
    party.sources = party.local_size;
    if (party.is_inter) mpi.Comm_remote_size(communicator, &party.sources);
    party.destinations = party.sources;
    if (is_among_neighbours(call)) count_neighbours(communicator, &party);
    return party;
}

// From the array of counts that is the argument at `place`.
static int64_t nth_count(const struct Call* call, unsigned place, int index) {
    const Word counts = call->arguments[place];
    if (counts == 0) return 0;
    return call->entry->is_large ? ((const int64_t*)counts)[index] : ((const int*)counts)[index];
}

static uint64_t nth_bytes(const struct Call* call, unsigned counts, unsigned datatype, int index) {
    return bytes_of(nth_count(call, counts, index), call->arguments[datatype]);
}

static uint64_t all_bytes(const struct Call* call, unsigned counts, unsigned datatype, int peers) {
    const Word datatypes = call->arguments[datatype];
    uint64_t total = 0;
    if (call->entry->shape != SEPIA_MPI_ALLTOALLW) {
        for (int peer = 0; peer < peers; ++peer) total += (uint64_t)nth_count(call, counts, peer);
        return bytes_of((int64_t)total, datatypes);
    }
    for (int peer = 0; peer < peers && datatypes != 0; ++peer)
        total += bytes_of(nth_count(call, counts, peer), handle_at(datatypes, (uint64_t)peer));
    return total;
}

static bool is_in_place(const struct Call* call, unsigned buffer) {
    return call->arguments[buffer] == abi.in_place;
}

// The root of an intercommunicator has no share of its own.
static struct Volume rooted_volume(const struct Call* call, struct Party party, int root) {
    const bool is_root = party.is_inter ? root == SEPIA_MPI_OWN_ROOT : root == party.rank;
    const bool has_share = root >= 0;
    struct Volume volume = {0, 0};
    if (!is_root && !has_share) return volume;
    switch (call->entry->shape) {
        case SEPIA_MPI_BCAST:
            *(is_root ? &volume.given : &volume.got) = bytes_at(call, 1);
            break;
        case SEPIA_MPI_REDUCE:
            if (has_share) volume.given = bytes_at(call, 2);
            if (is_root) volume.got = bytes_at(call, 2);
            break;
        case SEPIA_MPI_GATHER:
            if (is_root) volume.got = (uint64_t)party.sources * bytes_at(call, 4);
            if (has_share) volume.given = bytes_at(call, is_root && is_in_place(call, 0) ? 4 : 1);
            break;
        case SEPIA_MPI_GATHERV:
            if (is_root) volume.got = all_bytes(call, 4, 6, party.sources);
            if (has_share)
                volume.given =
                    is_root && is_in_place(call, 0) ? nth_bytes(call, 4, 6, root) : bytes_at(call, 1);
            break;
        case SEPIA_MPI_SCATTER:
            if (is_root) volume.given = (uint64_t)party.destinations * bytes_at(call, 1);
            if (has_share) volume.got = bytes_at(call, is_root && is_in_place(call, 3) ? 1 : 4);
            break;
        default:
            if (is_root) volume.given = all_bytes(call, 1, 3, party.destinations);
            if (has_share)
                volume.got =
                    is_root && is_in_place(call, 4) ? nth_bytes(call, 1, 3, root) : bytes_at(call, 5);
    }
    return volume;
}

static struct Volume rootless_volume(const struct Call* call, struct Party party) {
    const bool in_place = is_in_place(call, 0);
    uint64_t got = 0;
    switch (call->entry->shape) {
        case SEPIA_MPI_REDUCE_SCATTER:
            return (struct Volume){all_bytes(call, 2, 3, party.local_size),
                                   nth_bytes(call, 2, 3, party.rank)};
        case SEPIA_MPI_REDUCE_SCATTER_BLOCK:
            got = bytes_at(call, 2);
            return (struct Volume){(uint64_t)party.local_size * got, got};
        case SEPIA_MPI_ALLGATHER:
            return (struct Volume){bytes_at(call, in_place ? 4 : 1),
                                   (uint64_t)party.sources * bytes_at(call, 4)};
        case SEPIA_MPI_ALLGATHERV:
            return (struct Volume){in_place ? nth_bytes(call, 4, 6, party.rank) : bytes_at(call, 1),
                                   all_bytes(call, 4, 6, party.sources)};
        case SEPIA_MPI_ALLTOALL:
            got = (uint64_t)party.sources * bytes_at(call, 4);
            return (struct Volume){in_place ? got : (uint64_t)party.destinations * bytes_at(call, 1), got};
        default:
            got = all_bytes(call, 5, 7, party.sources);
            return (struct Volume){in_place ? got : all_bytes(call, 1, 3, party.destinations), got};
    }
}

int trace_collective(const struct Call* call) {
    const unsigned shape = call->entry->shape;
    const Word communicator = handle_of(call->arguments[call->entry->at]);
    enter(call);
    if (communicator == 0 || communicator == abi.no_communicator) return leave(call, run(call));
    struct Volume volume = {0, 0};
    int root = SEPIA_MPI_NOBODY;
    if (shape == SEPIA_MPI_ALLREDUCE) {
        volume.given = volume.got = bytes_at(call, 2);
    } else if (shape > SEPIA_MPI_ALLREDUCE) {
        volume = rootless_volume(call, party_of(call, communicator));
    } else if (shape != SEPIA_MPI_BARRIER) {
        root = peer_of((int)call->arguments[call->entry->at - 1]);
        volume = rooted_volume(call, party_of(call, communicator), root);
    }
    PUT(SEPIA_MPI_COLLECTIVE, communicator, (uint32_t)root, volume.given, volume.got);
    return leave(call, run(call));
}
