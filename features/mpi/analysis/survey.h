// All that `report mpi` knows of a job, from one replay of its calls.
#pragma once

#include "features/mpi/analysis/blame.h"
#include "features/mpi/analysis/chains.h"
#include "features/mpi/replay/replay.h"

namespace sepia::analyzer::mpi {

// As the POP centre of excellence defines them, from 0 to 1. Useful time is that outside MPI.
struct Efficiency {
    double load_balance = 1;   // The mean useful time of the ranks, over the greatest.
    double communication = 1;  // The greatest, over the elapsed time.
};

// The rank that the most waiting leads back to.
struct Culprit {
    uint32_t rank = 0;
    double share = 0;   // Of all waiting.
    uint32_t site = 0;  // That it came late to, or kNone.
    std::optional<ActivityId> activity;
    double off_cpu = 0;       // The share of its lateness.
    bool stands_out = false;  // Else waiting is slight, or the ranks take turns.
};

struct Survey {
    Job job;
    Sums sums;
    Replayed replayed;
    Time clock_correction = 0;
    Period active{0, 0};  // Of the selected ranks.
    Time rank_time = 0;   // Their active time, added up.
    Time waiting = 0;
    std::optional<Efficiency> efficiency;
    std::vector<WaitState> wait_states;  // The longest first.
    std::vector<Delay> delays;
    std::vector<std::optional<ActivityId>> delay_causes;  // By delay.
    std::vector<double> root_shares;                      // By rank; empty without waits.
    std::optional<Culprit> culprit;
    std::vector<PathShare> critical_path;
    std::vector<std::string> activities;
};

// Without ranks where the result has no trace.
Survey survey_job(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::mpi
