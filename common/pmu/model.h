// The metrics of one kind of core, and the events that they are computed from.
#pragma once

#include <string>
#include <vector>

#include "common/pmu/formula.h"

namespace sepia::pmu {

class CoreEvents;

enum class Constant : uint8_t { smt_on, threads_per_core, seconds, tsc_hertz };

// A name in a formula.
struct Symbol {
    enum class Kind : uint8_t {
        event,       // Its formula, if any, stands in where it was not counted.
        constant,    // A fact of the run.
        definition,  // Part of the formulas that use it.
        metric,
    };

    Kind kind = Kind::definition;
    std::string name;  // For an event, a spec that Catalog takes.
    Formula formula;

    std::string identity;  // Of an event, as CoreEvents gives it.
    bool user_only = false;
    bool kernel_only = false;
    Constant constant = Constant::smt_on;
};

struct Metric {
    SymbolId symbol = 0;
    std::string name;
    std::string description;
    std::string unit = "%";  // Or words.
    bool is_percentage = true;
    std::string parent;  // In the tree.
    unsigned level = 0;  // In the tree, from 1; 0 beside it.
    Formula threshold;   // True where it deserves attention.
    bool built_in = true;
    std::string instead_of;  // It is shown only where that metric was not measured.
};

struct Model {
    std::string core_name;
    std::string metric_file;  // Empty for the built-in model alone.
    std::vector<Symbol> symbols;
    std::vector<Metric> metrics;        // The tree first, each node before its children.
    std::vector<std::string> problems;  // Each names a file, and what was left out of it.

    bool has_tree() const { return !metrics.empty() && metrics.front().level == 1; }
    const Metric* find(std::string_view name) const;
};

// The built-in model. Where `events` has a metric file of Intel's, that file's tree replaces the built-in
// one and its other metrics are added. Throws Error for a file that cannot be read at all.
Model load_model(const CoreEvents& events);

}  // namespace sepia::pmu
