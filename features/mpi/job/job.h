// The traces of all ranks as one: sites and communicators have the same id everywhere, and the calls and
// samples lie in a Spill.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/query/profile.h"
#include "analyzer/reports/drawing.h"
#include "features/mpi/job/sample_log.h"
#include "features/mpi/trace/trace.h"

namespace sepia::analyzer::mpi {

using features::mpi::Call;
using features::mpi::kAny;
using features::mpi::kNoRank;
using features::mpi::Members;
using features::mpi::Message;
using features::mpi::Role;
using features::mpi::Step;

struct JobSite {
    std::string call;         // "MPI_Isend"
    std::string function;     // Its caller.
    std::string source_line;  // "PATH:LINE", or empty.
    Role role = Role::other;
    bool blocks = true;
};

struct JobCommunicator {
    std::string name;
    uint32_t group = 0;
    uint32_t remote_group = kNone;
};

// The job's ids, by those of one part.
struct PartIds {
    std::string path;
    std::vector<uint32_t> sites;
    std::vector<uint32_t> communicators;
};

struct StoredChunk {
    uint64_t calls = 0;
    Spill::Ticket ticket;
};

struct JobThread {
    uint32_t rank = 0;  // An index into Job::ranks, as every rank that is not called a number.
    RowOwner owner;
    std::vector<StoredChunk> chunks;
    SampleLog samples;
    bool is_selected = true;           // By the filters on ranks, processes and threads.
    std::vector<bool> selected_sites;  // By the part's id. Empty without a filter on code.

    bool selects(uint32_t site_of_part) const {
        return is_selected && (selected_sites.empty() || selected_sites[site_of_part]);
    }
};

struct JobRank {
    uint32_t number = 0;  // In MPI_COMM_WORLD.
    uint32_t part = 0;
    uint32_t clock = 0;
    std::string host;
    Period run;                     // Of its collector, by its host's own clock, as are these two:
    std::optional<Time> cutoff;     // from here on there are only totals,
    std::optional<Time> first_gap;  // and from here on calls are missing.
    bool is_selected = true;
    std::vector<uint32_t> threads;                      // The one that made the first call comes first.
    std::vector<features::mpi::SiteTotal> site_totals;  // With the job's ids, and only those selected.
    std::vector<features::mpi::PeerTotal> peer_totals;
    Time mpi_after_cutoff = 0;  // Whatever the filters.
    Time finalize_after_cutoff = 0;
};

struct Job {
    // An index into `ranks`; kNone for one that has no trace, and for kAny and kNoRank.
    uint32_t rank_of(int32_t number) const {
        return static_cast<uint32_t>(number) < by_number.size() ? by_number[number] : kNone;
    }

    uint32_t number_of_thread(uint32_t thread) const { return ranks[threads[thread].rank].number; }
    Time corrected(const JobRank& rank, Time time) const { return time + clocks[rank.clock].at(time); }

    // Up to when its messages can be matched.
    Time whole_until(const JobRank& rank) const {
        const Time until = std::min(rank.cutoff.value_or(kNever), rank.first_gap.value_or(kNever));
        return until == kNever ? kNever : corrected(rank, until);
    }

    uint32_t world_size = 0;
    std::string library;
    std::vector<JobRank> ranks;  // In order of their numbers.
    std::vector<uint32_t> by_number;
    std::vector<JobThread> threads;
    std::vector<PartIds> parts;
    std::vector<JobSite> sites;
    std::vector<JobCommunicator> communicators;
    std::vector<std::vector<Members>> groups;
    std::vector<Correction> clocks;  // One for each host.
    Period range;                    // What --time-filter, --since and --until leave.
    Profile profile;                 // Of all samples, if they were read.
    bool is_of_mpi_trace = false;    // Else another analysis made the result.
    Notes notes;
    Spill spill;
};

enum class Samples : uint8_t { left_out, read };

// Quickly, for a result that has no ranks.
bool has_mpi_trace(const Parts& parts);

// A call has a thread and a caller, but no stack, CPU or labels.
inline bool applies_to_calls(const Filter& filter) {
    return filter.key != Key::cpu && filter.key < Key::task;
}

// Without ranks where there is no trace. The clocks are not corrected yet. Throws Error for a filter that has
// no meaning for calls.
Job load_job(const Parts& parts, const Query& query, Samples samples);

[[noreturn]] void throw_no_trace(const Parts& parts);

// Of that rank of the world, or nothing.
std::optional<uint32_t> position_in(std::span<const Members> group, int32_t number);

// "main at app.c:12"
std::string place_of(const JobSite& site);

}  // namespace sepia::analyzer::mpi
