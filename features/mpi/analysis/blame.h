// Adds up waits by who waited for whom, and finds what the late one was doing that the other was not.
//
// What it ran during the wait itself is only the end of its work, which may be what all ranks do. So the two
// are compared from when they were last in step: the function in which the late one spent the most extra
// time is the cause.
#pragma once

#include <optional>

#include "common/containers/flat_map.h"
#include "features/mpi/analysis/activities.h"
#include "features/mpi/replay/listener.h"

namespace sepia::analyzer::mpi {

// Keeps whichever has more than half of the weight, if any has.
struct Majority {
    uint32_t value = 0;
    Time lead = 0;

    void add(uint32_t candidate, Time weight) {
        lead += candidate == value ? weight : -weight;
        if (lead >= 0) return;
        value = candidate;
        lead = -lead;
    }
};

struct WaitState {
    WaitKind kind = WaitKind::late_sender;
    uint32_t rank = 0;
    uint32_t cause = 0;
    uint64_t count = 0;
    Time time = 0;
    Period longest{0, 0};
    Majority site;
    Majority delay;
};

// How one rank came late to one site, for all who waited there.
struct Delay {
    uint32_t rank = 0;
    uint32_t site = 0;
    Time waited = 0;
    std::vector<std::pair<ActivityId, Time>> excess;  // Its time less theirs.
};

class Blame {
public:
    Blame(const Job& job, Activities& activities) : job_(job), activities_(activities) {}

    void add(const Wait& wait);

    std::vector<WaitState> states;
    std::vector<Delay> delays;

private:
    void compare(const Wait& wait, uint32_t delay);

    const Job& job_;
    Activities& activities_;
    FlatMap<uint32_t> state_ids_, delay_ids_, excess_ids_;
};

// Of the time that the others waited, how much no extra CPU time explains.
double share_off_cpu(const Delay& delay);

// Nothing where the samples are too few to tell. `period` is that of the samples.
std::optional<ActivityId> cause_of(const Delay& delay, Time period);

// All of one rank's, without the time that it was itself held up in MPI. The site is that of the longest.
Delay own_delay(std::span<const Delay> delays, uint32_t rank);

}  // namespace sepia::analyzer::mpi
