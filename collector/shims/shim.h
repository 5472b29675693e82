// A library that an analysis preloads beside its sampling backend; runtime/guest/guest.h is the other end.
#pragma once

#include <string_view>

#include "collector/launch/environment.h"
#include "collector/records/records.h"
#include "collector/transport/channel.h"

namespace sepia::collector {

// A feature keeps one as a constant, and adds its address to Plan::shims.
struct Shim {
    std::string_view name;  // For "mpi", the library is libsepia-mpi.so, and its variable SEPIA_MPI.
    transport::Channel::Capacity capacity;  // Of its own payloads and settings; room for stacks is added.
    bool sends_stacks = false;
    bool follows_a_runtime = false;  // So --runtimes off leaves it out.

    // These may be null. `settings` is the shim's own, zero at first, and shared with the targets.
    // Before the command starts.
    void (*prepare)(void* settings, Environment& environment) = nullptr;
    // After each reading of the channel. It may add notes, and ShimRecords of this shim at the horizon.
    void (*after_reading)(void* settings, RecordBatch& batch, bool is_last) = nullptr;
};

// Kinds of record that the collector adds, with no pid. No target can send them.
enum ShimNotice : uint32_t {
    kShimNotLoaded = 0xffff'ff00,  // Why, as text, such as "./app is statically linked".
    kShimLost,                     // A uint64_t: so many more records found no room.
    kShimNameless,                 // A uint64_t, at the end: processes in another pid namespace sent nothing.
    kShimSandboxed,                // Likewise: they set a seccomp filter, and sent no more.
};

}  // namespace sepia::collector
