// What a survey comes to, in words: for the report's first screen, and for `report advice`.
#pragma once

#include "analyzer/render/report.h"
#include "analyzer/reports/finding.h"
#include "features/mpi/analysis/survey.h"

namespace sepia::analyzer::mpi {

// The late rank and the efficiencies.
std::vector<Fact> verdict_facts(const Survey& survey);

// What the trace lacks.
Notes trace_caveats(const Survey& survey);

// "rank 0 waits in MPI_Recv for rank 1, which waits in MPI_Recv for rank 0", or empty.
std::string describe_deadlock(const Survey& survey);

std::vector<Finding> find_faults(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::mpi
