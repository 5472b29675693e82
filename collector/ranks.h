// A collection as one rank of an MPI job.
#pragma once

#include <functional>

#include "collector/request/request.h"

namespace sepia::collector {

// Sets the request's rank, where a launcher started this process. Throws Error where the request does not
// fit.
void take_rank(Request& request);

// The run's analysis, job and rank alone.
result::Run describe_job(const Request& request);

// Whether this rank is the one that speaks for all.
bool is_first_rank(const Request& request);

// Whether to read what all ranks of a host share, such as its energy. Where in doubt, each does.
bool measures_host(const Request& request);

// Waits a few seconds at most until every chosen rank has finished its part in `directory`. False where they
// have not, where one is not there at all, or where reading them would hold the job's nodes for long.
bool wait_for_whole_job(const Request& request, const std::string& directory,
                        const std::function<bool()>& is_called_off);

// Becomes the command, where --ranks leaves this rank out.
void run_if_left_out(const Request& request);

}  // namespace sepia::collector
