// The metrics in one of Intel's metric files.
#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/pmu/model_builder.h"
#include "common/pmu/perfmon_json.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

using Bindings = std::vector<std::pair<std::string_view, SymbolId>>;

bool is_root(const std::string& name) {
    return name == "Retiring" || name == "Bad_Speculation" || name == "Frontend_Bound" ||
           name == "Backend_Bound";
}

// Intel's descriptions run to a paragraph.
std::string first_sentence(const std::string& description) {
    size_t end = description.find(". ");
    while (end != std::string::npos && end >= 2 && description[end - 2] == '.')
        end = description.find(". ", end + 1);
    return description.substr(0, end);
}

class PerfmonBinder {
public:
    PerfmonBinder(const PerfmonFiles& files, ModelBuilder& builder) : builder_(builder) {
        if (!files.retire_latencies.empty()) latencies_ = read_retire_latencies(files.retire_latencies);
    }

    void declare(const PerfmonMetric& source) {
        by_legacy_name_[source.legacy_name] = builder_.metric(source.name).symbol;
    }

    Formula formula(const PerfmonMetric& source) {
        Bindings bindings;
        for (const auto& [alias, name] : source.events) bindings.emplace_back(alias, event(name));
        for (const auto& [alias, name] : source.constants)
            bindings.emplace_back(alias, constant(name, source.top_down));
        return {source.formula, [&](std::string_view name) {
                    if (const auto symbol = bound(bindings, name)) return *symbol;
                    // a[0] is the count of one unit of the uncore, which a result does not hold.
                    if (name.ends_with(']') || name.starts_with("DURATIONTIME"))
                        return constant(std::string(name), false);
                    throw Error(fmt::format("'{}' is not among its events and constants", name));
                }};
    }

    Formula threshold(const PerfmonMetric& source) {
        if (text::trim(source.threshold).empty()) return {};
        Bindings bindings;
        for (const auto& [alias, name] : source.threshold_metrics) bindings.emplace_back(alias, metric(name));
        return {source.threshold, [&](std::string_view name) {
                    if (const auto symbol = bound(bindings, name)) return *symbol;
                    // The efficiency cores' files name metrics directly, and compare them with fractions.
                    const SymbolId named = metric(name);
                    return name.ends_with("(%)") ? derived("a / 100", named, named) : named;
                }};
    }

private:
    static std::optional<SymbolId> bound(const Bindings& bindings, std::string_view name) {
        for (const auto& [alias, symbol] : bindings) {
            if (alias == name) return symbol;
        }
        return std::nullopt;
    }

    SymbolId derived(std::string_view text, SymbolId a, SymbolId b) {
        return builder_.add({.formula = {text, [=](std::string_view name) { return name == "a" ? a : b; }}});
    }

    SymbolId metric(std::string_view legacy_name) {
        const auto found = by_legacy_name_.find(legacy_name);
        return found != by_legacy_name_.end() ? found->second
                                              : builder_.add({.name = std::string(legacy_name)});
    }

    SymbolId event(const std::string& name) {
        if (!name.ends_with(":retire_latency")) return builder_.event(name);
        const auto mean = latencies_.find(parse_event_spec(name).name);
        return builder_.add(
            {.name = name, .formula = mean == latencies_.end() ? Formula() : Formula(mean->second)});
    }

    SymbolId constant(const std::string& name, bool top_down) {
        const SymbolId seconds = builder_.constant(Constant::seconds);
        if (name == "HYPERTHREADING_ON") return builder_.constant(Constant::smt_on);
        if (name == "THREADS_PER_CORE") return builder_.constant(Constant::threads_per_core);
        if (name == "DURATIONTIMEINSECONDS") return seconds;
        if (name == "DURATIONTIMEINMILLISECONDS") return derived("1000 * a", seconds, seconds);
        if (name == "SYSTEM_TSC_FREQ") {
            // The top-down formulas use this name for the ticks in the whole run, as their BaseFormula shows.
            const SymbolId hertz = builder_.constant(Constant::tsc_hertz);
            return top_down ? derived("a * b", hertz, seconds) : hertz;
        }
        const auto number = text::parse_real(name);
        return builder_.add({.name = name, .formula = number ? Formula(*number) : Formula()});
    }

    ModelBuilder& builder_;
    std::map<std::string, double> latencies_;
    std::map<std::string, SymbolId, std::less<>> by_legacy_name_;
};

}  // namespace

void add_perfmon_metrics(const PerfmonFiles& files, ModelBuilder& builder) {
    Model& model = builder.model;
    model.metric_file = files.metrics;
    const std::vector<PerfmonMetric> sources = read_perfmon_metrics(files.metrics, model.problems);
    const size_t built_in_count = model.metrics.size();
    PerfmonBinder binder(files, builder);
    std::map<std::string, uint64_t> level_of;
    for (const PerfmonMetric& source : sources) {
        binder.declare(source);
        level_of[source.name] = source.level;
    }

    std::map<uint64_t, std::string> last_at_level;
    for (const PerfmonMetric& source : sources) {
        last_at_level[source.level] = source.name;
        Metric& metric = builder.metric(source.name);
        const auto report = [&](const char* part, const Error& error) {
            model.problems.push_back(fmt::format("{}: the {} of {} is broken: {}.", files.metrics, part,
                                                 source.name, error.what()));
        };
        if (static_cast<size_t>(&metric - model.metrics.data()) >= built_in_count) {
            metric.built_in = false;
            metric.description = first_sentence(source.description);
            metric.is_percentage = source.unit == "percent" || source.unit == "%";
            metric.unit = metric.is_percentage ? "%" : source.unit;
            // Some files leave a parent out, or name one of the wrong level. They do list the tree in order.
            const bool lacks_parent = source.level > 1 && level_of[source.parent] != source.level - 1;
            metric.parent = lacks_parent ? last_at_level[source.level - 1] : source.parent;
            metric.level = is_root(source.name) || !metric.parent.empty() ? 1 : 0;
        }
        try {
            Formula formula = binder.formula(source);
            model.symbols[metric.symbol].formula = std::move(formula);
        } catch (const Error& error) {
            report("formula", error);
            // The built-in formula stays, if there is one. Otherwise the node still holds up its children.
            Formula& formula = model.symbols[metric.symbol].formula;
            if (formula.empty()) formula = Formula(kNotMeasured);
        }
        try {
            metric.threshold = binder.threshold(source);
        } catch (const Error& error) {
            report("threshold", error);
        }
    }
}

}  // namespace sepia::pmu
