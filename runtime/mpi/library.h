// The program's MPI library: what its ABI calls things, and the few questions that the shim asks it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/mpi/messages.h"

#pragma GCC visibility push(hidden)

// An argument as it lay in its register. Of an int, the upper half is junk.
typedef uintptr_t Word;

enum Family { MPICH, OPEN_MPI, STANDARD };

struct Abi {
    enum Family family;
    Word handle_mask;
    unsigned handle_bytes;
    unsigned status_bytes;
    unsigned source_at;  // In a status, in ints. The tag follows.
    Word ignored_status, in_place;
    int any_source, own_root;
    int truncated, in_status;  // Classes of errors.
    int cartesian, graph;      // Topologies.
    Word world, self, no_communicator, no_request, no_datatype, byte;
};
extern struct Abi abi;

// These go straight to the library.
struct Queries {
    int (*Comm_rank)(Word, int*);
    int (*Comm_size)(Word, int*);
    int (*Comm_remote_size)(Word, int*);
    int (*Comm_test_inter)(Word, int*);
    int (*Comm_group)(Word, Word*);
    int (*Comm_remote_group)(Word, Word*);
    int (*Group_size)(Word, int*);
    int (*Group_translate_ranks)(Word, int, const int*, Word, int*);
    int (*Group_free)(Word*);
    int (*Type_size_x)(Word, int64_t*);
    int (*Get_elements_x)(const void*, Word, int64_t*);
    int (*Test_cancelled)(const void*, int*);
    int (*Error_class)(int, int*);
    int (*Topo_test)(Word, int*);
    int (*Cartdim_get)(Word, int*);
    int (*Graph_neighbors_count)(Word, int, int*);
    int (*Dist_graph_neighbors_count)(Word, int*, int*, int*);
    int (*Get_library_version)(char*, int*);
};
extern struct Queries mpi;

// Fills in both of the above, before MPI_Init. False for a library of no known ABI. `path` is its file.
bool identify_library(const void* caller, const char** path);

static inline Word handle_of(Word argument) {
    return argument & abi.handle_mask;
}

static inline Word handle_at(Word array, uint64_t index) {
    return abi.handle_bytes == sizeof(Word) ? ((const Word*)array)[index] : ((const uint32_t*)array)[index];
}

static inline int peer_of(int rank) {
    if (rank >= 0) return rank;
    if (rank == abi.any_source) return SEPIA_MPI_WILDCARD;
    return rank == abi.own_root ? SEPIA_MPI_OWN_ROOT : SEPIA_MPI_NOBODY;
}

static inline uint64_t address_of(int rank, int tag) {
    return (uint32_t)peer_of(rank) | (uint64_t)(uint32_t)(tag < 0 ? SEPIA_MPI_WILDCARD : tag) << 32;
}

// Where there are no items, the datatype need not be one.
static inline uint64_t bytes_of(int64_t count, Word argument) {
    const Word datatype = handle_of(argument);
    int64_t size = 0;
    if (count > 0 && datatype != 0 && datatype != abi.no_datatype) mpi.Type_size_x(datatype, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

// Those that came, or SEPIA_MPI_CANCELLED.
uint64_t bytes_in_status(const void* status);

// Whether a call that returned `error` has taken its messages all the same.
bool took_effect_despite(int error);

#pragma GCC visibility pop
