// Adds up a rank's calls once the trace has reached its limit.
#pragma once

#include <map>
#include <vector>

#include "collector/tables/pending_rows.h"
#include "features/mpi/trace/calls.h"

namespace sepia::collector::mpi {

class RankTotals {
public:
    // A call that is stored after all adds only what its stored form lacks.
    void add_messages(const features::mpi::Call& call);
    void add_call(const features::mpi::Call& call);

    // What was added since the last time.
    void write(uint32_t rank, PendingRows& rows);

private:
    features::mpi::SiteTotal& of_site(uint32_t site);

    std::vector<features::mpi::SiteTotal> sites_;
    std::map<std::pair<int32_t, uint32_t>, features::mpi::PeerTotal> peers_;  // By peer and size class.
};

}  // namespace sepia::collector::mpi
