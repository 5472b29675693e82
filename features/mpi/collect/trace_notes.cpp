#include "features/mpi/collect/trace_notes.h"

#include <fmt/format.h>

#include <utility>

#include "collector/shims/shim_ledger.h"
#include "common/text/bytes.h"
#include "runtime/mpi/messages.h"

namespace sepia::collector::mpi {

void TraceNotes::say_once(Note note) {
    if (said_.insert(note.text).second) notes_.push_back(std::move(note));
}

Notes TraceNotes::take() {
    return std::exchange(notes_, {});
}

void TraceNotes::see(const ShimRecord& record) {
    std::span<const std::byte> payload = record.payload;
    const std::string_view text(reinterpret_cast<const char*>(payload.data()), payload.size());
    const auto explain = [this](std::string words) {
        has_reason_ = true;
        say_once(warning(std::move(words)));
    };
    switch (record.kind) {
        case SEPIA_MPI_STARTING:
            starting_.insert(record.pid);
            break;
        case SEPIA_MPI_STARTED:
            starting_.erase(record.pid);
            break;
        case SEPIA_MPI_WAITED:
            waited_ += take_value<uint64_t>(payload).value_or(0);
            break;
        case SEPIA_MPI_UNKNOWN_LIBRARY:
            return explain(
                fmt::format("There is no MPI trace, only samples: the MPI library {} is unknown, and was "
                            "left alone. Sepia "
                            "traces those with the ABI of MPICH, of Open MPI or of MPI 5.",
                            text));
        case kShimNotLoaded:
            return explain(fmt::format(
                "There is no MPI trace, only samples: the tracing library was not loaded, since {}.", text));
        case kShimNameless:
            return explain(
                "MPI calls were not traced in another pid namespace. Run collect inside the container.");
        case kShimSandboxed:
            return explain("The MPI trace ends where the program set a seccomp filter.");
        case kShimLost:
            return explain("The MPI trace may lack ranks, since some of their records found no room.");
        case SEPIA_MPI_NO_LANE:
            return say_once(warning(fmt::format(
                "The MPI trace lacks some threads: one collector follows {} at a time. With more ranks than "
                "that, give each its own: mpirun collect mpi-trace ...",
                +SEPIA_MPI_LANES)));
        case SEPIA_MPI_GAVE_UP:
            return say_once(
                warning(fmt::format("The MPI trace ends early: the collector took no calls for {} s, and the "
                                    "rank went on without "
                                    "it. Was it stopped, or the result's disk stalled?",
                                    +SEPIA_MPI_PATIENCE_SECONDS)));
        default:
            break;
    }
}

void TraceNotes::see_second_job() {
    say_once(
        warning("Only the first MPI job of the command was traced. A later or spawned one has samples, but "
                "no calls."));
}

void TraceNotes::see_pause() {
    say_once("A pause stops only the samples. MPI calls are traced throughout, as matching needs them all.");
}

void TraceNotes::see_cutoff(Nanoseconds time, uint64_t limit) {
    if (std::exchange(has_cutoff_, true)) return;
    say_once(warning(fmt::format(
        "The MPI trace reached its limit of {} at {:.2f} s. From then on it has exact totals, but no single "
        "calls and no wait states. Raise it with --trace-limit.",
        text::format_bytes(static_cast<double>(limit)), to_seconds(time))));
}

bool TraceNotes::see_damage(uint32_t lane) {
    say_once(warning("The MPI trace ends early: the program has written over the memory that holds it."));
    return damaged_.insert(lane).second;
}

void TraceNotes::conclude(size_t ranks, uint64_t strays, Nanoseconds elapsed) {
    if (!starting_.empty()) {
        say_once(warning("A process has no MPI trace, since its MPI_Init failed or never returned."));
    } else if (ranks == 0 && !has_reason_) {
        say_once(
            warning("There is no MPI trace, only samples: no call of MPI_Init was seen. The program must "
                    "link MPI as a "
                    "shared library, and must not take its functions by dlsym or use sessions alone."));
    }
    if (strays != 0) {
        say_once(warning(fmt::format(
            "The MPI trace lacks {} messages, on communicators that a call outside the standard made.",
            strays)));
    }
    if (ranks != 0 && waited_ / ranks > std::max(elapsed / 100, 10 * kMillisecond)) {
        say_once(
            warning(fmt::format("MPI calls came faster than the collector could store them, so the program "
                                "waited {:.2f} s for it. "
                                "Leave a CPU free for the collector.",
                                to_seconds(waited_ / ranks))));
    }
}

}  // namespace sepia::collector::mpi
