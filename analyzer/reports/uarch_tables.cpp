#include "analyzer/reports/uarch_tables.h"

#include <algorithm>
#include <cmath>

#include "analyzer/metrics/advice.h"

namespace sepia::analyzer {
namespace {

struct Across {
    const char* metric;
    const char* title;
};
constexpr Across kLevelOne[] = {{"Retiring", "Retiring"},
                                {"Bad_Speculation", "Bad spec."},
                                {"Frontend_Bound", "Front end"},
                                {"Backend_Bound", "Back end"}};

bool is_hybrid(const std::vector<Scope>& scopes) {
    return std::any_of(scopes.begin(), scopes.end(),
                       [&](auto& scope) { return scope.core != scopes.front().core; });
}

Column core_column(const std::vector<Scope>& scopes) {
    return {"core_type", is_hybrid(scopes) ? "Core" : "", Style::text};
}

// Text keeps a place for the mark of doubt, so that the digits line up.
Value value_cell(const pmu::Metric& metric, const MetricValue& value, Format format) {
    if (format != Format::text) return value_or_null(value.value);
    return value_text(metric, value) + (value.doubt == Doubt::none ? " " : "");
}

// Two standard deviations.
Value margin_cell(const MetricValue& value) {
    return value.value && std::isfinite(value.error) ? Value(2 * value.error) : Value();
}

bool is_on_path(const Breakdown& breakdown, size_t metric) {
    return std::find(breakdown.bottleneck.begin(), breakdown.bottleneck.end(), metric) !=
           breakdown.bottleneck.end();
}

// Below level 2, a node means something only where its parent is above its threshold.
bool deserves_text(const Scope& scope, size_t index) {
    const pmu::Model& model = scope.core->model();
    const pmu::Metric& metric = model.metrics[index];
    if (metric.level == 1) return true;
    const auto parent = static_cast<size_t>(model.find(metric.parent) - model.metrics.data());
    if (metric.level == 2) return scope.breakdown.values[parent].value || scope.breakdown.values[index].value;
    return scope.breakdown.values[index].value && scope.breakdown.values[parent].above_threshold &&
           deserves_text(scope, parent);
}

}  // namespace

Table tree_table(const std::vector<Scope>& scopes, const std::vector<Column>& key_columns,
                 const Request& request) {
    Table table{.columns = {core_column(scopes),
                            {"metric", "Metric", Style::text, "", true},
                            {"level", "", Style::count},
                            {"value", "Value ", Style::percent},
                            {"margin", "", Style::real},
                            {"uncertain", "", Style::text},
                            {"parent", "", Style::text},
                            {"above_threshold", "", Style::text},
                            {"bottleneck", "", Style::text},
                            {"missing", "", Style::text},
                            {"", "Verdict", Style::text}}};
    table.columns.insert(table.columns.end(), key_columns.begin(), key_columns.end());
    const auto add = [&](const Scope& scope, const pmu::Metric& metric, const MetricValue& value,
                         bool on_path) {
        const char* verdict = on_path ? "<- bottleneck" : value.above_threshold ? "high" : "";
        Row row{{scope.core->core_type(), metric.name, uint64_t{metric.level},
                 value_cell(metric, value, request.format), margin_cell(value), value.doubt != Doubt::none,
                 text_or_null(metric.parent), value.above_threshold, on_path, value.missing, verdict},
                metric.level - 1,
                on_path};
        if (scope.row != nullptr)
            row.cells.insert(row.cells.end(), scope.row->keys.begin(), scope.row->keys.end());
        table.rows.push_back(std::move(row));
    };

    for (const Scope& scope : scopes) {
        const pmu::Model& model = scope.core->model();
        if (!model.has_tree() && request.format != Format::text) {
            for (const Across& node : kLevelOne) add(scope, {.name = node.metric, .level = 1}, {}, false);
        }
        for (size_t index = 0; index < model.metrics.size() && model.metrics[index].level != 0; ++index) {
            if (request.is_abridged_text() && !deserves_text(scope, index)) continue;
            add(scope, model.metrics[index], scope.breakdown.values[index],
                is_on_path(scope.breakdown, index));
        }
    }
    if (table.rows.empty() && request.format == Format::text) table.columns.clear();
    return table;
}

bool is_shown(const Scope& scope, size_t index) {
    const pmu::Model& model = scope.core->model();
    const pmu::Metric& metric = model.metrics[index];
    const bool measured = scope.breakdown.values[index].value.has_value();
    if (metric.instead_of.empty()) return measured || metric.built_in;
    const pmu::Metric* preferred = model.find(metric.instead_of);
    return measured && preferred != nullptr &&
           !scope.breakdown.values[preferred - model.metrics.data()].value;
}

Table metrics_table(const std::vector<Scope>& scopes, const Request& request) {
    Table table{.key = "metrics",
                .columns = {core_column(scopes),
                            {"metric", "Metric", Style::text},
                            {"value", "Value ", Style::real},
                            {"unit", "", Style::text},
                            {"margin", "", Style::real},
                            {"uncertain", "", Style::text},
                            {"missing", "", Style::text},
                            {"description", "Meaning", Style::text}}};
    for (const Scope& scope : scopes) {
        const std::vector<pmu::Metric>& metrics = scope.core->model().metrics;
        for (size_t index = 0; index < metrics.size(); ++index) {
            const pmu::Metric& metric = metrics[index];
            const MetricValue& value = scope.breakdown.values[index];
            if (metric.level != 0 || !is_shown(scope, index)) continue;
            const bool notable =
                metric.built_in ? value.value || !scope.core->model().has_tree() : value.above_threshold;
            if (request.is_abridged_text() && !notable) continue;
            table.rows.push_back({{scope.core->core_type(), metric.name,
                                   value_cell(metric, value, request.format), metric.unit, margin_cell(value),
                                   value.doubt != Doubt::none, value.missing, metric.description}});
        }
    }
    if (table.rows.empty() && request.format == Format::text) table.columns.clear();
    return table;
}

Table breakdown_table(const std::vector<Scope>& scopes, const std::vector<Column>& key_columns,
                      const Request& request) {
    const bool has_tree =
        std::any_of(scopes.begin(), scopes.end(), [](auto& scope) { return scope.core->model().has_tree(); });
    std::vector<Across> across{{"IPC", "IPC"}};
    for (const Across& node : kLevelOne) across.push_back({node.metric, has_tree ? node.title : ""});
    for (const Across& rate : {Across{"Branch_MPKI", "Branch MPKI"}, Across{"Cache_MPKI", "Cache MPKI"},
                               Across{"L1D_MPKI", "L1D MPKI"}, Across{"DTLB_MPKI", "DTLB MPKI"}}) {
        across.push_back({rate.metric, has_tree ? "" : rate.title});
    }

    Table table{.key = "breakdown",
                .columns = {core_column(scopes), {"cycles_percent", "Cycles", Style::percent}}};
    for (const Across& column : across) table.columns.push_back({column.metric, column.title, Style::real});
    table.columns.push_back({"uncertain", "", Style::text});
    table.columns.push_back({"bottleneck", has_tree ? "Bottleneck" : "", Style::text, "-"});
    table.columns.insert(table.columns.end(), key_columns.begin(), key_columns.end());

    for (const Scope& scope : scopes) {
        const pmu::Model& model = scope.core->model();
        const Breakdown& breakdown = scope.breakdown;
        std::vector<Value> cells{scope.core->core_type(), value_or_null(scope.cycles_percent)};
        bool uncertain = false;
        for (const Across& column : across) {
            const pmu::Metric* metric = model.find(column.metric);
            const MetricValue value =
                metric == nullptr ? MetricValue{} : breakdown.values[metric - model.metrics.data()];
            const Value absent = request.format == Format::text ? Value("- ") : Value();
            cells.push_back(value.value ? value_cell(*metric, value, request.format) : absent);
            uncertain = uncertain || (value.doubt != Doubt::none && (metric->level == 1 || !has_tree));
        }
        cells.emplace_back(uncertain);
        cells.push_back(
            breakdown.bottleneck.empty() ? Value() : Value(model.metrics[breakdown.bottleneck.back()].name));
        cells.insert(cells.end(), scope.row->keys.begin(), scope.row->keys.end());
        table.rows.push_back({std::move(cells)});
    }
    return table;
}

}  // namespace sepia::analyzer
