// Reads Intel's event lists and metric files. A file that is not what it should be throws Error with its
// path; a bad entry in it is added to `problems`, and the rest still load.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/pmu/definition.h"

namespace sepia::pmu {

struct PerfmonMetric {
    // What a formula's short name stands for.
    struct Alias {
        std::string alias;
        std::string name;
    };

    std::string name;
    std::string legacy_name;  // By which thresholds refer to it.
    std::string parent;
    uint64_t level = 0;
    std::string description;
    std::string unit;
    bool top_down = false;  // Of Intel's top-down method, in the tree or beside it.
    std::string formula;
    std::vector<Alias> events;
    std::vector<Alias> constants;
    std::string threshold;
    std::vector<Alias> threshold_metrics;
};

std::vector<Definition> read_perfmon_events(const std::string& path, std::vector<std::string>& problems);
std::vector<PerfmonMetric> read_perfmon_metrics(const std::string& path, std::vector<std::string>& problems);

// Mean cycles, by the event's name in lower case.
std::map<std::string, double> read_retire_latencies(const std::string& path);

}  // namespace sepia::pmu
