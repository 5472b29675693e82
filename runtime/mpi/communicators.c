// Tells who is in each new communicator. It asks only the local library, and never sends a message.
#include "runtime/mpi/call.h"

enum { RANKS_AT_ONCE = 256 };

// World ranks at equal distances.
struct Stretch {
    int first;
    int stride;
    int count;
};

static void put_stretch(struct Stretch stretch, bool is_remote) {
    if (stretch.count == 0) return;
    PUT(SEPIA_MPI_MEMBERS, is_remote, (uint32_t)stretch.first | (uint64_t)(uint32_t)stretch.stride << 32,
        (uint64_t)stretch.count);
}

static bool extends(struct Stretch* stretch, int rank) {
    if (stretch->count == 0 || (stretch->first < 0) != (rank < 0)) return false;
    if (stretch->count == 1) stretch->stride = rank - stretch->first;
    return rank == stretch->first + (int64_t)stretch->stride * stretch->count;
}

static void put_members(Word communicator, bool is_remote) {
    Word group = 0;
    Word world = 0;
    int size = 0;
    if ((is_remote ? mpi.Comm_remote_group : mpi.Comm_group)(communicator, &group) != 0) return;
    mpi.Comm_group(abi.world, &world);
    mpi.Group_size(group, &size);
    struct Stretch stretch = {0, 0, 0};
    for (int start = 0; start < size; start += RANKS_AT_ONCE) {
        const int count = size - start < RANKS_AT_ONCE ? size - start : RANKS_AT_ONCE;
        int ranks[RANKS_AT_ONCE];
        int in_world[RANKS_AT_ONCE];
        for (int index = 0; index < RANKS_AT_ONCE; ++index) in_world[index] = ranks[index] = start + index;
        mpi.Group_translate_ranks(group, count, ranks, world, in_world);
        for (int index = 0; index < count; ++index) {
            const int rank = in_world[index] >= 0 ? in_world[index] : SEPIA_MPI_NOBODY;
            if (!extends(&stretch, rank)) {
                put_stretch(stretch, is_remote);
                stretch = (struct Stretch){.first = rank};
            }
            ++stretch.count;
        }
    }
    put_stretch(stretch, is_remote);
    mpi.Group_free(&group);
    mpi.Group_free(&world);
}

// A duplicate has its parent's members, and that of MPI_Comm_idup may not be asked yet.
void describe_new_communicator(const struct Call* call) {
    const unsigned shape = call->entry->shape;
    const Word made = handle_at(call->arguments[call->entry->at], 0);
    if (made == abi.no_communicator) return;
    if (shape != SEPIA_MPI_DUPLICATE) {
        int is_inter = 0;
        mpi.Comm_test_inter(made, &is_inter);
        put_members(made, false);
        if (is_inter) put_members(made, true);
    }
    PUT(SEPIA_MPI_COMMUNICATOR, made, shape == SEPIA_MPI_GATHER_GROUP ? 0 : handle_of(call->arguments[0]),
        call->entry->function);
}

int trace_new_communicator(const struct Call* call) {
    enter(call);
    if (call->entry->shape != SEPIA_MPI_GATHER_GROUP)
        PUT(SEPIA_MPI_COLLECTIVE, handle_of(call->arguments[0]), (uint32_t)SEPIA_MPI_NOBODY, 0, 0);
    const int error = run(call);
    if (error == 0) describe_new_communicator(call);
    return leave(call, error);
}
