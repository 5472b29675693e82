// What a result offers to choose from: its weights, its threads, and the reports that have more to say of it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/reports/entry.h"
#include "features/terminal/model/recording.h"

namespace sepia::terminal {

struct Weighing {
    std::string label;
    std::string event;
    Weight weight = Weight::cpu;
};

struct Offers {
    std::string command;
    std::vector<Weighing> weighings;
    std::vector<ReportEntry> reports;  // Each has a title. The summary is the first.
};

Offers offers_of(const Parts& parts, std::span<const ReportEntry> reports);

struct WeighedRunner {
    Runner runner;
    std::string weight;  // Its share and its amount, as text.
};

// All together, and then the ranks, processes and threads that have any of the chosen samples.
std::vector<WeighedRunner> runners_of(const Opened& opened);

// The summary's, but for those that the profile of a choice has itself.
Notes warnings_of(const Parts& parts);

}  // namespace sepia::terminal
