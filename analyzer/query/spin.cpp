#include "analyzer/query/spin.h"

#include <algorithm>
#include <cctype>

#include "analyzer/query/system_code.h"
#include "common/result/feature_table.h"
#include "common/result/spin.h"

namespace sepia::analyzer {

enum class SpinCode::Role : uint8_t {
    program,
    kernel,
    library,  // Of the system. A runtime may call it, but so may a region's body that ends in a jump.
    service,  // Clocks, locks and allocation, which serve whoever calls them.
    yield,
    // The rest make a part worth looking at.
    spin_loop,
    shim,
    openmp,
    openmp_wait,
    mpi,       // It is taken to poll, unless a call further out says otherwise.
    mpi_work,  // A call that waits for nobody, or code that computes or copies.
};

namespace {

using SpinRole = SpinCode::Role;
using SpinState = SpinCode::State;
using NamePieces = std::initializer_list<std::string_view>;

bool begins_as(std::string_view name, NamePieces starts) {
    return std::ranges::any_of(starts, [name](std::string_view start) { return name.starts_with(start); });
}

bool mentions(std::string name, NamePieces pieces) {
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return std::ranges::any_of(pieces,
                               [&name](std::string_view piece) { return name.find(piece) != name.npos; });
}

SpinRole role_of_module(const result::Module& module) {
    if (module.kind == result::ModuleKind::kernel) return SpinRole::kernel;
    if (module.kind == result::ModuleKind::vdso) return SpinRole::service;
    if (module.kind != result::ModuleKind::file) return SpinRole::program;
    if (begins_as(module.name, {"libsepia-openmp.", "libsepia-mpi"})) return SpinRole::shim;
    if (is_openmp_runtime(module)) return SpinRole::openmp;
    if (begins_as(module.name, {"libmpi.",    "libmpi-",     "libmpi_",     "libmpich", "libmpifort",
                                "libmpicxx",  "libopen-pal", "libopen-rte", "libpmix",  "mca_",
                                "libmca_",    "libucp.",     "libuct",      "libucs.",  "libfabric.",
                                "libfabric-", "libpsm",      "libibverbs",  "libmlx4",  "libmlx5"}))
        return SpinRole::mpi;
    return is_system_module(module) ? SpinRole::library : SpinRole::program;
}

SpinRole role_in_mpi(const result::Module& module, const std::string& name) {
    const bool works = begins_as(name, {"MPI_", "PMPI_", "mpi_", "pmpi_"})
                           ? mentions(name, {"_init", "_finalize", "_isend", "_issend", "_irecv", "_start",
                                             "_rank", "_size", "_wtime", "_type_", "pack", "_file_",
                                             "_group_", "_local", "_put", "_get", "accumulate", "_mem"})
                           : module.name.starts_with("mca_op_") ||
                                 begins_as(name, {"ompi_op_", "opal_convertor_", "opal_generic_simple_",
                                                  "MPIR_Typerep_", "MPIR_Reduce_local", "MPIR_Localcopy",
                                                  "ompi_mpi_init", "ompi_mpi_finalize"});
    return works ? SpinRole::mpi_work : SpinRole::mpi;
}

SpinRole role_in_library(const std::string& name) {
    if (mentions(name, {"pthread_spin_lock"})) return SpinRole::spin_loop;
    if (mentions(name, {"sched_yield", "poll"})) return SpinRole::yield;
    return mentions(name, {"clock_gettime", "gettimeofday", "pthread_", "futex", "_lll_", "syscall", "alloc",
                           "free", "tls_get_addr", "@plt", "event_base_loop", "sched_getcpu"})
               ? SpinRole::service
               : SpinRole::library;
}

SpinRole role_of_function(const result::Module& module, SpinRole of_module,
                          const result::Function& function) {
    const std::string& name = function.name;
    SpinRole role = of_module;
    // A runtime may be linked into the program.
    if (role == SpinRole::program && module.kind == result::ModuleKind::file) {
        if (begins_as(name, {"GOMP_", "gomp_", "__kmp"})) role = SpinRole::openmp;
        // MPI is written in C, so MPI_Grid::solve and MPIDomainInit are the program's.
        if (begins_as(name,
                      {"MPI_", "PMPI_", "MPID_", "MPIDI_", "MPIDIG_", "MPIDU_", "MPIR_", "ompi_", "opal_"}) &&
            name.find("::") == name.npos)
            role = SpinRole::mpi;
        if (name.ends_with("@plt")) role = SpinRole::program;
        if (name == "pthread_spin_lock") role = SpinRole::spin_loop;
    }
    if (!function.named) return role;
    if (role == SpinRole::library) return role_in_library(name);
    if (role == SpinRole::mpi) return role_in_mpi(module, name);
    return role == SpinRole::openmp && mentions(name, {"_spin", "_yield"}) ? SpinRole::openmp_wait : role;
}

// From the outermost frame inwards.
SpinState enter_frame(SpinState state, SpinRole role) {
    const auto within = [&state](auto owner) { return state.owner == owner && !state.is_in_libc; };
    switch (role) {
        case SpinRole::program:
            return {};
        case SpinRole::kernel:
            return state;
        case SpinRole::library:
            if (state.is_in_libc) return state;
            if (state.owner == SpinState::program || state.owner == SpinState::openmp) return {};
            return {TimeUse::overhead, state.owner, true};
        case SpinRole::service:
            return {state.use, state.owner, state.owner != SpinState::program};
        case SpinRole::yield:
            return state.owner == SpinState::program ? state : SpinState{TimeUse::spin, state.owner, true};
        case SpinRole::spin_loop:
            return {TimeUse::spin, state.owner, true};
        case SpinRole::shim:
            return {TimeUse::overhead, SpinState::shim};
        case SpinRole::openmp:
            return within(SpinState::openmp) ? state : SpinState{TimeUse::overhead, SpinState::openmp};
        case SpinRole::openmp_wait:
            return {TimeUse::spin, SpinState::openmp};
        case SpinRole::mpi:
            return {state.owner == SpinState::mpi ? state.use : TimeUse::spin, SpinState::mpi};
        case SpinRole::mpi_work:
            return {TimeUse::overhead, SpinState::mpi};
    }
    return state;
}

// A stripped runtime's waiting functions are those that were seen to pause or to yield.
void find_waiting_functions(const result::Part& part, std::span<const result::SpinLocation> examined,
                            std::vector<SpinRole>& by_function) {
    const auto role_at = [&](result::LocationId id) -> SpinRole& {
        return by_function[part.locations[id].function];
    };
    const auto mark = [&](result::LocationId id) {
        if (role_at(id) == SpinRole::openmp) role_at(id) = SpinRole::openmp_wait;
    };
    for (const result::SpinLocation& row : examined) {
        if (row.spins != 0) mark(row.location);
    }
    for (size_t id = result::kStackRoots; id < part.stacks.size(); ++id) {
        const auto [caller, location] = part.stacks[id];
        if (caller >= result::kStackRoots && role_at(location) == SpinRole::yield)
            mark(part.stacks[caller].location);
    }
    for (size_t id = 0; examined.empty() && id < by_function.size(); ++id) {
        const result::Function& function = part.functions[id];
        if (by_function[id] == SpinRole::openmp &&
            (!function.named || mentions(function.name, {"wait", "barrier"})))
            by_function[id] = SpinRole::openmp_wait;
    }
}

}  // namespace

bool knows_spin(const result::Part& part) {
    return part.feature_chunks.contains(std::string_view(result::Schema<result::SpinLocation>::kChunkKind));
}

bool is_openmp_runtime(const result::Module& module) {
    return begins_as(module.name,
                     {"libgomp", "libomp.", "libomp-", "libomp5", "libiomp", "libnvomp", "libsepia-openmp."});
}

SpinCode::SpinCode(const result::Part& part) : part_(part) {
    std::vector<Role> by_module;
    by_module.reserve(part.modules.size());
    for (const result::Module& module : part.modules) by_module.push_back(role_of_module(module));
    std::vector<Role> by_function;
    by_function.reserve(part.functions.size());
    for (const result::Function& function : part.functions)
        by_function.push_back(
            role_of_function(part.modules[function.module], by_module[function.module], function));
    const std::vector<result::SpinLocation> examined = result::read_rows<result::SpinLocation>(part);
    if (std::ranges::none_of(examined, [](const result::SpinLocation& row) { return row.spins != 0; }) &&
        std::ranges::none_of(by_function, [](Role role) { return role >= Role::spin_loop; }))
        return;

    find_waiting_functions(part, examined, by_function);
    by_location_.reserve(part.locations.size());
    for (const result::Location& location : part.locations)
        by_location_.push_back(by_function[location.function]);
    for (const result::SpinLocation& row : examined) {
        if (row.spins != 0 && !part.is_script(row.location)) by_location_[row.location] = Role::spin_loop;
    }
    by_stack_.resize(part.stacks.size());
    for (size_t id = result::kStackRoots; id < by_stack_.size(); ++id)
        by_stack_[id] =
            enter_frame(by_stack_[part.stacks[id].caller], by_location_[part.stacks[id].location]);
}

TimeUse SpinCode::use_of(const result::Sample& sample) const {
    if (is_all_effective()) return TimeUse::effective;
    // The frames that a view leaves out count too.
    const size_t first_shown = by_location_.size() - part_.stored_stacks.size();
    const auto [callers, leaf] = sample.leaf < first_shown ? result::StackNode{sample.callers, sample.leaf}
                                                           : part_.stored_stacks[sample.leaf - first_shown];
    return enter_frame(by_stack_[callers], by_location_[leaf]).use;
}

TimeUseLabels::TimeUseLabels(const result::Part& stored)
    : code_(stored), part_(stored), stored_labels_(stored.labels.size()) {
    for (const char* value : kTimeUseNames) {
        for (result::LabelId id = 0; id < stored_labels_; ++id)
            part_.labels.push_back({kTimeUseKey, value, id});
    }
}

std::span<const result::Sample> TimeUseLabels::label(std::span<const result::Sample> samples) {
    labelled_.assign(samples.begin(), samples.end());
    for (result::Sample& sample : labelled_) {
        const result::Event& event = part_.events[sample.event];
        if (event.state != result::ThreadState::running || event.heap != result::HeapRole::none) continue;
        sample.labels += (1 + static_cast<size_t>(code_.use_of(sample))) * stored_labels_;
    }
    return labelled_;
}

}  // namespace sepia::analyzer
