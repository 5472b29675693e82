// Runs a model's formulas on one set of counts.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "analyzer/metrics/event_table.h"
#include "common/pmu/model.h"

namespace sepia::analyzer {

// How a model's symbols meet one result.
struct Inputs {
    std::vector<std::vector<size_t>> events_of;  // By symbol: the table's events that count it.
    std::vector<uint32_t> groups;                // By event of the table.
    std::vector<size_t> cycles;                  // The events that count cycles.
    std::vector<double> constants;               // By pmu::Constant.
};

// What a metric's value was made from.
struct Sources {
    std::set<size_t> events;
    std::set<pmu::SymbolId> missing;
    std::set<pmu::Constant> constants;
};

// Multiplexed groups see different moments of a run. So a formula takes its inputs from one group where one
// has them all, and otherwise takes each as a rate against the cycles of its own group.
class Calculation {
public:
    Calculation(const pmu::Model& model, const Inputs& inputs, const std::vector<Tally>& tallies);

    // pmu::kNotMeasured where an input is missing.
    double value(pmu::SymbolId metric);
    double value(const pmu::Formula& formula);

    // After value(metric).
    const Sources& sources(pmu::SymbolId metric) const { return states_[metric].sources; }

    // Moves every count up or down by its error, in the pattern that `variation` numbers. Over `variations()`
    // patterns, any two counts move together as often as apart. 0 moves none.
    void vary(unsigned variation);
    unsigned variations() const;

private:
    struct State {
        bool traced = false;
        std::optional<double> value;
        std::optional<uint32_t> group;
        Sources sources;
    };
    struct Trace {
        Sources& sources;
        std::set<pmu::SymbolId> counted;  // The events that the metric's own formula reads.
    };

    double symbol_value(pmu::SymbolId id, std::optional<uint32_t> group, Trace* trace);
    double event_value(pmu::SymbolId id, std::optional<uint32_t> group, Trace* trace);
    double against_cycles(const std::vector<size_t>& events) const;
    std::optional<size_t> counted_in(const std::vector<size_t>& events, uint32_t group) const;
    std::optional<uint32_t> common_group(const std::set<pmu::SymbolId>& symbols) const;

    const pmu::Model& model_;
    const Inputs& inputs_;
    const std::vector<Tally>& tallies_;
    std::vector<double> counts_;  // By event, as varied.
    std::vector<State> states_;   // By symbol.
};

}  // namespace sepia::analyzer
