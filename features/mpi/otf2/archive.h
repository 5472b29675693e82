// The two halves of an OTF2 archive: each thread's events, and the definitions that they refer to.
#pragma once

#include "features/mpi/job/job.h"
#include "features/mpi/otf2/library.h"

namespace sepia::analyzer::mpi {

struct ArchiveLocation {
    uint32_t number = 0;      // Of its rank.
    uint32_t thread = kNone;  // kNone for a rank with no trace.
    uint64_t events = 0;
};

// Ids in the archive. A communicator has the job's.
struct ArchiveLayout {
    // A rank's first thread has the rank's number, and other threads follow all of those.
    std::vector<ArchiveLocation> locations;
    // A region for each MPI function, by the first site that calls it. The program's comes after the last.
    std::vector<uint32_t> sites_of_regions;
    std::vector<OTF2_RegionRef> regions_of_sites;
    Time origin = 0;  // Of the archive's timestamps, which cannot be negative.
    Period written{kNever, -kNever};

    OTF2_RegionRef program_region() const { return sites_of_regions.size(); }
};

// Also notes the location's events and times in `layout`.
void write_events(const Job& job, size_t location, OTF2_EvtWriter* writer, ArchiveLayout& layout,
                  Notes& notes);

// `realtime` is that of the job's time 0.
void write_definitions(const Job& job, const ArchiveLayout& layout, Nanoseconds realtime,
                       OTF2_GlobalDefWriter* writer);

}  // namespace sepia::analyzer::mpi
