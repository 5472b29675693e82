// A whole collection: from a command to a finalized result.
#pragma once

#include <string>
#include <vector>

#include "collector/analyses/analysis.h"

namespace sepia::collector {

struct Request {
    const Analysis* analysis = nullptr;
    Plan plan;
    std::vector<std::string> command;
    std::string backend = "auto";
    std::string result;  // Empty for the next free name.
    std::vector<std::string> search_directories;
    uint64_t repetitions = 1;  // More only for a plan that only counts.
    bool show_progress = false;
};

struct Outcome {
    std::string result;
    int exit_status = 0;
    bool complete = true;  // False where it failed on the way, and has said so on stderr.
};

// Throws Error, leaving no result behind, where the target never ran.
Outcome collect(const Request& request);

}  // namespace sepia::collector
