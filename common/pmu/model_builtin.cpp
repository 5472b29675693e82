// The metrics in the sections of data/models.
#include "common/pmu/model_builder.h"

namespace sepia::pmu {
namespace {

using Names = std::map<std::string, SymbolId, std::less<>>;

// Formulas may use names that are defined further on.
Names declare_names(const BuiltinCore& core, ModelBuilder& builder) {
    Names names{{"smt_on", builder.constant(Constant::smt_on)}};
    for (const Section& section : core.sections()) {
        if (section.kind == "node" || section.kind == "metric")
            names[section.name] = builder.metric(section.name).symbol;
        if (section.kind != "definitions") continue;
        for (const auto& [name, formula] : section.entries) {
            if (!names.contains(name)) names[name] = builder.add({.name = name});
        }
    }
    return names;
}

}  // namespace

void add_builtin_metrics(const BuiltinCore& core, ModelBuilder& builder) {
    const Names names = declare_names(core, builder);
    const Formula::Binder bind = [&](std::string_view name) {
        const auto declared = names.find(name);
        return declared != names.end() ? declared->second : builder.event(std::string(name));
    };
    const auto define = [&](SymbolId symbol, const std::string& text) {
        Formula formula(text, bind);  // It adds symbols.
        builder.model.symbols[symbol].formula = std::move(formula);
    };

    for (const Section& section : core.sections()) {
        for (const auto& [key, value] : section.entries) {
            if (section.kind == "definitions" || section.kind == "formulas") define(names.at(key), value);
            if (section.kind == "stand-ins") define(builder.event(key), value);
            if (section.kind != "node" && section.kind != "metric") continue;

            Metric& metric = builder.metric(section.name);
            if (section.kind == "node") metric.level = 1;
            if (key == "about") metric.description = value;
            if (key == "unit") metric.unit = value;
            if (key == "unit") metric.is_percentage = value == "%";
            if (key == "parent") metric.parent = value;
            if (key == "instead-of") metric.instead_of = value;
            if (key == "threshold") metric.threshold = Formula(value, bind);
            if (key == "formula") define(metric.symbol, value);
        }
    }
}

}  // namespace sepia::pmu
