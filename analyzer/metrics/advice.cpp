#include "analyzer/metrics/advice.h"

#include <fmt/format.h>

#include <cmath>

#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

// The metric's index, if its value can be believed.
std::optional<size_t> find_sure(const pmu::Model& model, const Breakdown& breakdown, std::string_view name) {
    const pmu::Metric* metric = model.find(name);
    if (metric == nullptr) return std::nullopt;
    const auto index = static_cast<size_t>(metric - model.metrics.data());
    const MetricValue& value = breakdown.values[index];
    return value.value && value.doubt == Doubt::none ? std::optional(index) : std::nullopt;
}

bool holds(const std::string& condition, const pmu::Model& model, const Breakdown& breakdown) {
    if (condition.empty()) return true;
    std::vector<double> values;
    const pmu::Formula formula(condition, [&](std::string_view name) {
        const auto index = find_sure(model, breakdown, name);
        values.push_back(index ? breakdown.values[*index].value.value_or(0) : pmu::kNotMeasured);
        return values.size() - 1;
    });
    return formula.evaluate([&](pmu::SymbolId symbol) { return values[symbol]; }) > 0;
}

Advice apply(const pmu::Section& rule, const pmu::Model& model, const Breakdown& breakdown) {
    std::vector<std::string> path;
    std::vector<size_t> shown = breakdown.bottleneck;
    path.reserve(shown.size());
    for (const size_t index : shown) path.push_back(model.metrics[index].name);
    const std::string figures = rule.value("figures");
    for (const std::string_view name : text::words(figures)) {
        if (const auto index = find_sure(model, breakdown, name)) shown.push_back(*index);
    }
    Advice advice{text::join(path, " > "), rule.value("means"), {}, rule.value("try")};
    for (const size_t index : shown) {
        const pmu::Metric& metric = model.metrics[index];
        advice.figures.push_back(
            fmt::format("{} {}", metric.name, value_text(metric, breakdown.values[index])));
    }
    return advice;
}

}  // namespace

Advisor::Advisor() : rules_(pmu::read_data_file("advice.rules")) {}

std::optional<Advice> Advisor::advise(const pmu::Model& model, const Breakdown& breakdown) const {
    for (auto node = breakdown.bottleneck.rbegin(); node != breakdown.bottleneck.rend(); ++node) {
        for (const pmu::Section& rule : rules_) {
            if (text::words(rule.name).front() == model.metrics[*node].name &&
                holds(rule.value("when"), model, breakdown))
                return apply(rule, model, breakdown);
        }
    }
    return std::nullopt;
}

std::string value_text(const pmu::Metric& metric, const MetricValue& value) {
    if (!value.value) return "not measured";
    const char* mark = value.doubt == Doubt::none ? "" : "?";
    if (metric.is_percentage)
        return fmt::format("{:.1f}%{}", std::abs(*value.value) < 0.05 ? 0 : *value.value, mark);
    return fmt::format("{:.2f}{}", *value.value, mark);
}

}  // namespace sepia::analyzer
