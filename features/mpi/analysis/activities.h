// What a thread was doing over some time, by its CPU samples: one name for each.
#pragma once

#include "features/mpi/job/job.h"

namespace sepia::analyzer::mpi {

// An index into Activities::names.
using ActivityId = uint32_t;

inline constexpr ActivityId kInMpi = 0;
inline constexpr ActivityId kOffCpu = 1;  // Time that has no samples.

class Activities {
public:
    // A sample stands for its innermost function that is not of the kernel, the C library or a language's
    // runtime: to name clock_gettime would say nothing.
    Activities(const Job& job, const Parts& parts);

    void for_each_in(uint32_t thread, Period period, auto&& visit) {
        const Time offset = job_.clocks[clock_of_[thread]].at(period.from);
        cursors_[thread].for_each_in(
            {period.from - offset, period.to - offset},
            [&](const TimedSample& sample) { visit(by_node_[sample.node], Time{sample.nanoseconds}); });
    }

    const std::vector<std::string>& names() const { return names_; }

    // The CPU time of a typical sample; 0 without any.
    Time period() const { return period_; }

private:
    const Job& job_;
    std::vector<std::string> names_ = {"[in MPI]", "[off the CPU]"};
    std::vector<ActivityId> by_node_;
    std::vector<SampleCursor> cursors_;
    std::vector<uint32_t> clock_of_;
    Time period_ = 0;
};

}  // namespace sepia::analyzer::mpi
