// Finds the program's MPI library, and tells its ABI by a symbol that the ABI makes it export.
#include "runtime/mpi/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

#include "runtime/mpi/hidden.h"

struct Abi abi;
struct Queries mpi;

// From each one's mpi.h. MPICH's is also that of Intel MPI, MVAPICH and Cray MPICH.
static const struct Abi kMpich = {
    .family = MPICH,
    .handle_mask = UINT32_MAX,
    .handle_bytes = 4,
    .status_bytes = 20,
    .source_at = 2,
    .ignored_status = 1,
    .in_place = UINTPTR_MAX,
    .any_source = -2,
    .own_root = -3,
    .truncated = 14,
    .in_status = 17,
    .cartesian = 2,
    .graph = 1,
    .world = 0x44000000,
    .self = 0x44000001,
    .no_communicator = 0x04000000,
    .no_request = 0x2c000000,
    .no_datatype = 0x0c000000,
    .byte = 0x4c00010d,
};
static const struct Abi kOpenMpi = {
    .family = OPEN_MPI,
    .handle_mask = UINTPTR_MAX,
    .handle_bytes = 8,
    .status_bytes = 24,
    .in_place = 1,
    .any_source = -1,
    .own_root = -4,
    .truncated = 15,
    .in_status = 18,
    .cartesian = 1,
    .graph = 2,
};
static const struct Abi kStandard = {
    .family = STANDARD,
    .handle_mask = UINTPTR_MAX,
    .handle_bytes = 8,
    .status_bytes = 32,
    .in_place = 1,
    .any_source = -1,
    .own_root = -4,
    .truncated = 15,
    .in_status = 19,
    .cartesian = 211,
    .graph = 212,
    .world = 0x101,
    .self = 0x102,
    .no_communicator = 0x100,
    .no_request = 0x180,
    .no_datatype = 0x200,
    .byte = 0x247,
};

// Not in one of its dependencies: a library that translates one ABI to another has the other's among them.
static bool defines(const Dl_info* file, void* library, const char* name) {
    return base_of(dlsym(library, name)) == file->dli_fbase;
}

// A program that names one of these has its own copy, which the library then uses too.
static Word open_mpi_object(void* library, const char* name) {
    void* first = dlsym(RTLD_DEFAULT, name);
    return (Word)(first != NULL ? first : dlsym(library, name));
}

static bool choose_abi(const Dl_info* file, void* library) {
    int major = -1;
    int minor = -1;
    if (defines(file, library, "PMPI_Abi_get_version"))
        ((int (*)(int*, int*))dlsym(library, "PMPI_Abi_get_version"))(&major, &minor);
    if (major > 0) {
        abi = kStandard;
        return major == 1;
    }
    if (defines(file, library, "MPIR_Dup_fn")) {
        abi = kMpich;
        return true;
    }
    abi = kOpenMpi;
    abi.world = open_mpi_object(library, "ompi_mpi_comm_world");
    abi.self = open_mpi_object(library, "ompi_mpi_comm_self");
    abi.no_communicator = open_mpi_object(library, "ompi_mpi_comm_null");
    abi.no_request = open_mpi_object(library, "ompi_request_null");
    abi.no_datatype = open_mpi_object(library, "ompi_mpi_datatype_null");
    return defines(file, library, "ompi_mpi_comm_world");
}

static bool find_queries(void* library) {
#define FIND(name) ((mpi.name = (__typeof__(mpi.name))dlsym(library, "PMPI_" #name)) != NULL)
    return FIND(Comm_rank) && FIND(Comm_size) && FIND(Comm_remote_size) && FIND(Comm_test_inter) &&
           FIND(Comm_group) && FIND(Comm_remote_group) && FIND(Group_size) && FIND(Group_translate_ranks) &&
           FIND(Group_free) && FIND(Type_size_x) && FIND(Get_elements_x) && FIND(Test_cancelled) &&
           FIND(Error_class) && FIND(Topo_test) && FIND(Cartdim_get) && FIND(Graph_neighbors_count) &&
           FIND(Dist_graph_neighbors_count) && FIND(Get_library_version);
#undef FIND
}

bool identify_library(const void* caller, const char** path) {
    const int saved_errno = errno;
    void* init = find_hidden("PMPI_Init", caller);
    Dl_info file = {.dli_fname = ""};
    dladdr(init != NULL ? init : find_hidden("MPI_Init", caller), &file);
    *path = file.dli_fname;
    void* library = init != NULL ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const bool is_known = library != NULL && choose_abi(&file, library) && find_queries(library);
    dlerror();
    errno = saved_errno;
    return is_known;
}

// Only the standard ABI leaves the rest of a status to the library.
uint64_t bytes_in_status(const void* status) {
    const uint32_t* fields = status;
    if (abi.family == MPICH)
        return (fields[1] & 1) != 0 ? SEPIA_MPI_CANCELLED : (uint64_t)(fields[1] >> 1) << 32 | fields[0];
    if (abi.family == OPEN_MPI)
        return fields[3] != 0 ? SEPIA_MPI_CANCELLED : (uint64_t)fields[5] << 32 | fields[4];
    int is_cancelled = 0;
    int64_t bytes = 0;
    mpi.Test_cancelled(status, &is_cancelled);
    if (is_cancelled) return SEPIA_MPI_CANCELLED;
    mpi.Get_elements_x(status, abi.byte, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

bool took_effect_despite(int error) {
    int kind = 0;
    mpi.Error_class(error, &kind);
    return kind == abi.truncated || kind == abi.in_status;
}
