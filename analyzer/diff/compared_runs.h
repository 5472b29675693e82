// The results on the two sides of a comparison, each folded by the same query.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/diff/statistics.h"
#include "analyzer/query/profile.h"
#include "analyzer/reports/run_figures.h"

namespace sepia::analyzer {

// The exit status for too little data, and for results that cannot be compared.
inline constexpr int kExitUndecided = 2;

struct ComparedRun {
    std::string name;
    RunFigures figures;
    Profile profile;
    std::vector<SampleSum> self;  // By node.
    SampleSum total;
    bool is_count = false;  // Its event was counted and not sampled, so it has a total alone.

    const Series& series() const { return profile.series.front(); }
};

struct ComparedRuns {
    std::vector<ComparedRun> all;  // The base's first.
    size_t base_runs = 0;
    Notes notes;  // On how they were read.

    std::span<const ComparedRun> before() const { return std::span(all).first(base_runs); }
    std::span<const ComparedRun> after() const { return std::span(all).subspan(base_runs); }
    bool are_repeated() const { return all.size() > 2; }
    const Series& series() const { return all.front().series(); }

    // Otherwise the elapsed time is only how long someone chose to collect.
    bool all_ran_to_exit() const;
    // Whole runs whose waits were recorded are, unless the query asks for another figure or for a part.
    bool are_judged_by_elapsed() const;
};

// The query's key is `function` or `module`. Throws Error.
ComparedRuns read_runs(const std::vector<Parts>& before, const std::vector<Parts>& after, Query query);

}  // namespace sepia::analyzer
