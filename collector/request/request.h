// All that a user can ask of a collection.
#pragma once

#include <sys/resource.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collector/analyses/analysis.h"
#include "collector/launch/mpi_rank.h"
#include "collector/ledgers/ledger.h"
#include "collector/target/scope.h"
#include "common/result/part.h"

namespace sepia::collector {

// A new part at each interval.
struct Continuous {
    Nanoseconds interval = 60 * kSecond;
    uint64_t disk_limit = uint64_t{1} << 30;
    double cpu_budget = 0.01;  // Of one CPU.
};

// Times are from the start.
struct Schedule {
    bool start_paused = false;
    std::optional<Nanoseconds> resume_after;
    std::optional<Nanoseconds> duration;
    std::optional<uint64_t> data_limit;
    std::optional<Continuous> continuous;
};

class Signals;

// The sampled run, once its part is finalized.
struct FirstRun {
    std::string program;
    std::string part_path;
    bool was_interrupted = false;  // Then the command must not be started again.
    Signals& signals;
    const rlimit& descriptor_limit;
    std::function<void()> once_started;  // For when the second run has inherited its descriptors.
};

// Runs the command again, and adds to the part.
struct SecondRun {
    std::string notice;  // Printed before the first.
    std::function<void(const FirstRun&)> run;
};

struct Request {
    const Analysis* analysis = nullptr;
    Plan plan;
    std::vector<OpenLedger> ledgers;
    std::vector<std::string>
        command;  // With a scope it may be empty; otherwise collection ends when it does.
    ScopeRequest scope;
    Schedule schedule;
    std::vector<std::string> regions;  // Functions, of which a sample must have one on its stack.
    std::string backend = "auto";
    std::string result;  // Empty for the next free name.
    std::vector<std::string> search_directories;
    bool embeds_sources = false;
    bool stores_others_arguments = false;  // Of other users' processes, in a cgroup or the whole machine.
    std::string ranks;  // Those to profile under an MPI launcher, such as "0,4-7"; empty for all.
    std::optional<MpiRank> rank;
    uint64_t repetitions = 1;  // More only for a plan that only counts.
    SecondRun second_run;
    bool quiet = false;
    bool ends_command = false;  // With SIGTERM, where the collection ends first.

    // With this, a continuous collection writes no result. It is called on the writing thread instead, after
    // each commit, with all of the present interval so far.
    std::function<void(const result::Part&)> watcher;

    // Called with the finished result, which may be before the command ends.
    std::function<void(const std::string& result, const std::vector<std::string>& warnings)> on_finished;
};

}  // namespace sepia::collector
