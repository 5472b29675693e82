// Adds up sampled memory accesses: by a query's keys, by global variable, and by cache line.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/query/profile.h"
#include "common/pmu/data_source.h"

namespace sepia::analyzer {

inline constexpr uint64_t kCacheLineBytes = 64;

// All but the samples are weighed by period.
struct AccessSums {
    uint64_t samples = 0;
    uint64_t load_samples = 0;
    uint64_t store_samples = 0;
    double loads = 0;
    double timed_loads = 0;  // Those that have a latency. AMD gives one only for misses.
    double latency = 0;      // In cycles.
    std::array<double, pmu::kMemoryLevels> from_level{};
    double modified_elsewhere = 0;
    double tlb_misses = 0;

    void add(const result::Sample& sample, const pmu::DataSource& source);
};

// One that two threads of a process used, and that a load found changed in another core's cache.
struct ContendedLine {
    uint32_t pid = 0;
    uint64_t address = 0;
    AccessSums sums;
    uint64_t transfers = 0;  // Samples of such loads.
    std::set<result::ThreadId> threads;
    std::map<uint64_t, std::set<result::ThreadId>> threads_by_offset;
    std::set<std::string> variables;
    std::set<std::string> functions;

    // No two threads were seen at the same address.
    bool is_false_sharing() const;
};

struct AccessesByCode {
    Profile profile;                                         // Its frames and their names; it has no tree.
    std::map<std::pair<FrameId, FrameId>, AccessSums> rows;  // By group and frame.
};

struct AccessesByData {
    AccessSums total;
    std::map<std::string, AccessSums> variables;
    std::vector<ContendedLine> contended;
    bool has_memory_samples = false;  // Before the filters.
};

AccessesByCode accesses_by_code(const Parts& parts, const Query& query);
AccessesByData accesses_by_data(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer
