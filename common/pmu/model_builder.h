// Puts a Model together from the built-in sections and from Intel's metric files.
#pragma once

#include <map>
#include <string>

#include "common/pmu/core_events.h"
#include "common/pmu/model.h"

namespace sepia::pmu {

class ModelBuilder {
public:
    explicit ModelBuilder(const CoreEvents& events) : events_(events) {}

    SymbolId add(Symbol symbol);

    // One symbol for all spellings of an event. Throws Error for a malformed one.
    SymbolId event(const std::string& spec);

    SymbolId constant(Constant which);

    // The metric of that name, added if it is new. Valid until the next call.
    Metric& metric(const std::string& name);

    // Drops the metrics that have no formula, and puts the tree in order.
    Model finish();

    Model model;

private:
    const CoreEvents& events_;
    std::map<std::string, SymbolId, std::less<>> by_spec_;
    std::map<std::string, SymbolId> by_identity_;
    std::map<std::string, size_t> metric_index_;
    std::map<Constant, SymbolId> constants_;
};

void add_builtin_metrics(const BuiltinCore& core, ModelBuilder& builder);
void add_perfmon_metrics(const PerfmonFiles& files, ModelBuilder& builder);

}  // namespace sepia::pmu
