// Tells the user why there is no trace, or what it lacks.
#pragma once

#include <set>
#include <string>

#include "collector/records/records.h"

namespace sepia::collector::mpi {

class TraceNotes {
public:
    void see(const ShimRecord& record);
    void see_second_job();
    void see_pause();
    void see_cutoff(Nanoseconds time, uint64_t limit);

    // False where it has been seen before.
    bool see_damage(uint32_t lane);

    void conclude(size_t ranks, uint64_t strays, Nanoseconds elapsed);

    // The new ones.
    Notes take();

private:
    void say_once(Note note);

    Notes notes_;
    std::set<std::string> said_;
    std::set<uint32_t> damaged_;
    std::set<uint32_t> starting_;  // The pids that are in MPI_Init.
    Nanoseconds waited_ = 0;
    bool has_reason_ = false;  // For having no trace.
    bool has_cutoff_ = false;
};

}  // namespace sepia::collector::mpi
