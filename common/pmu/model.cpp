#include "common/pmu/model.h"

#include <utility>

#include "common/pmu/model_builder.h"

namespace sepia::pmu {
namespace {

constexpr unsigned kDeepestLevel = 16;

// A metric that has been moved has no name left.
void move_subtrees(const std::string& parent, unsigned level, std::vector<Metric>& from,
                   std::vector<Metric>& to) {
    for (Metric& metric : from) {
        if (metric.level == 0 || metric.name.empty() || metric.parent != parent) continue;
        const std::string name = metric.name;
        to.push_back(std::exchange(metric, {}));
        to.back().level = level;
        if (level < kDeepestLevel) move_subtrees(name, level + 1, from, to);
    }
}

}  // namespace

SymbolId ModelBuilder::add(Symbol symbol) {
    model.symbols.push_back(std::move(symbol));
    return model.symbols.size() - 1;
}

SymbolId ModelBuilder::event(const std::string& spec) {
    if (const auto known = by_spec_.find(spec); known != by_spec_.end()) return known->second;
    const EventSpec parsed = parse_event_spec(spec);
    Symbol symbol{.kind = Symbol::Kind::event,
                  .name = spec,
                  .identity = events_.identity(parsed),
                  .user_only = parsed.user && !parsed.kernel,
                  .kernel_only = parsed.kernel && !parsed.user};
    const auto [entry, added] = by_identity_.try_emplace(symbol.identity + ":" + parsed.modifiers());
    if (added) entry->second = add(std::move(symbol));
    return by_spec_[spec] = entry->second;
}

SymbolId ModelBuilder::constant(Constant which) {
    constexpr const char* kNames[] = {"whether SMT is on", "the threads of a core", "the elapsed time",
                                      "the TSC's frequency"};
    const auto [entry, added] = constants_.try_emplace(which);
    if (added) {
        entry->second = add(
            {.kind = Symbol::Kind::constant, .name = kNames[static_cast<size_t>(which)], .constant = which});
    }
    return entry->second;
}

Metric& ModelBuilder::metric(const std::string& name) {
    const auto [entry, added] = metric_index_.try_emplace(name, model.metrics.size());
    if (added)
        model.metrics.push_back({.symbol = add({.kind = Symbol::Kind::metric, .name = name}), .name = name});
    return model.metrics[entry->second];
}

Model ModelBuilder::finish() {
    std::vector<Metric> unordered = std::exchange(model.metrics, {});
    std::erase_if(unordered,
                  [&](const Metric& metric) { return model.symbols[metric.symbol].formula.empty(); });
    move_subtrees("", 1, unordered, model.metrics);
    for (Metric& metric : unordered) {
        metric.level = 0;  // Also for a node whose parent is missing.
        if (!metric.name.empty()) model.metrics.push_back(std::move(metric));
    }
    return std::move(model);
}

const Metric* Model::find(std::string_view name) const {
    for (const Metric& metric : metrics) {
        if (metric.name == name) return &metric;
    }
    return nullptr;
}

Model load_model(const CoreEvents& events) {
    ModelBuilder builder(events);
    builder.model.core_name = events.builtin().name();
    builder.model.problems = events.problems();
    add_builtin_metrics(events.builtin(), builder);
    if (!events.perfmon_files().metrics.empty()) add_perfmon_metrics(events.perfmon_files(), builder);
    return builder.finish();
}

}  // namespace sepia::pmu
