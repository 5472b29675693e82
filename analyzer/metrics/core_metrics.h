// The metrics of one core type of a result: their values, how far to trust each, and the bottleneck.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/metrics/calculation.h"

namespace sepia::pmu {
class CoreEvents;
}

namespace sepia::analyzer {

enum class Doubt : uint8_t {
    none,
    few_samples,
    short_share,  // An input had a counter for too little of the time.
    impossible,   // The counts contradict each other.
};

struct MetricValue {
    std::optional<double> value;
    double error = 0;  // One standard deviation, from sampling.
    Doubt doubt = Doubt::none;
    bool above_threshold = false;
    bool surely_above_threshold = false;  // Also within the error.
    std::vector<std::string> missing;     // The inputs that it lacks.
};

struct Breakdown {
    std::vector<MetricValue> values;  // By the model's metrics.
    std::vector<size_t> bottleneck;   // Metrics, from level 1 down, as far as the counts support it.
    bool used_smt_setting = false;
};

class CoreMetrics {
public:
    // Throws Error where Intel's files cannot be read.
    CoreMetrics(const EventTable& table, std::string core_type, const std::string& perfmon_directory);

    const std::string& core_type() const { return core_type_; }
    const pmu::Model& model() const { return model_; }
    bool smt_on() const;

    // "user" or "kernel" where the events counted only that; else empty.
    const std::string& privilege() const { return privilege_; }
    // Those that counted other code than most did, and so cannot be compared with them.
    const std::vector<std::string>& ignored_events() const { return ignored_; }

    // Of Intel's metrics beside the tree, `whole_run` alone gets any.
    Breakdown evaluate(const std::vector<Tally>& tallies, bool whole_run) const;

    std::optional<double> cycles(const std::vector<Tally>& tallies) const;

private:
    void bind_events(const EventTable& table, const pmu::CoreEvents& known);
    void bind_constants(const EventTable& table, const pmu::CoreEvents& known);

    std::string core_type_;
    pmu::Model model_;
    Inputs inputs_;
    std::vector<std::string> identities_;  // By event of the table; empty for other core types.
    std::string privilege_;
    std::vector<std::string> ignored_;
};

// Those that the table has events of, in the order core, atom, lowpower.
std::vector<std::string> core_types_in(const EventTable& table);

}  // namespace sepia::analyzer
