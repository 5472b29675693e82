// Something to fix. Any report may offer these to `report advice`, which ranks them all in one list.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"

namespace sepia::analyzer {

// The words are whole sentences, and raw.
struct Finding {
    std::string kind;         // Never changes, since scripts rely on it: "scalar-loop".
    std::string evidence;     // What is wrong, with the figures that show it.
    std::string function;     // The user's; empty for a finding about the whole run.
    std::string source_line;  // "PATH:LINE", or empty.
    // The time that it concerns, added over threads and ranks as CPU time is. None where the cost is not
    // time.
    std::optional<double> seconds;
    std::string action;  // What to try.
};

// The summary of every result asks each of these, so one returns at once where the result lacks its data. It
// offers only what is worth a user's time, and nothing for a healthy run. Of the query it obeys the filters
// and the range of time.
using Finder = std::vector<Finding> (*)(const Parts&, const Query&);

}  // namespace sepia::analyzer
