#include "analyzer/reports/uarch.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "analyzer/metrics/advice.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/uarch_tables.h"
#include "common/os/error.h"
#include "common/pmu/perfmon_map.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kUarchRows = 15;
constexpr size_t kAdvisedRows = 3;
constexpr double kLeastShownPercent = 0.5;
constexpr double kLeastAdvisedPercent = 5;

bool has_counts(const CoreMetrics& core, const EventTable& table, const TalliedRow& row) {
    for (size_t index = 0; index < table.events.size(); ++index) {
        if (table.events[index].event.core_type == core.core_type() &&
            row.tallies[index].count.value_or(0) > 0)
            return true;
    }
    return false;
}

// The heaviest rows of one core type, and how many more there are.
size_t add_rows(const CoreMetrics& core, const EventTable& table, const Request& request,
                std::vector<Scope>& scopes) {
    const double all_cycles = core.cycles(totals_of(table)).value_or(0);
    std::vector<Scope> rows;
    for (const TalliedRow& row : table.rows) {
        if (!has_counts(core, table, row)) continue;
        rows.push_back({&core, &row, std::nullopt, {}});
        const auto cycles = core.cycles(row.tallies);
        if (cycles && all_cycles > 0) rows.back().cycles_percent = 100 * *cycles / all_cycles;
    }
    std::stable_sort(rows.begin(), rows.end(), [](const Scope& one, const Scope& other) {
        return one.cycles_percent > other.cycles_percent;
    });
    size_t shown = std::min<uint64_t>(rows.size(), request.row_limit(kUarchRows));
    const bool hides_slivers = request.format == Format::text && !request.limit;
    while (hides_slivers && shown > 1 && rows[shown - 1].cycles_percent.value_or(100) < kLeastShownPercent)
        --shown;
    for (Scope& scope : std::span(rows).first(shown)) {
        scope.breakdown = core.evaluate(scope.row->tallies, false);
        scopes.push_back(std::move(scope));
    }
    return rows.size() - shown;
}

std::string model_text(const CoreMetrics& core, bool is_hybrid) {
    const pmu::Model& model = core.model();
    return fmt::format("{}{}{}", is_hybrid ? core.core_type() + ": " : "", model.core_name,
                       model.metric_file.empty() ? "" : ", with " + model.metric_file);
}

Section heading(const Parts& parts, const EventTable& table, const std::vector<Scope>& wholes) {
    const result::Run& run = table.run;
    Section section{.title = "Microarchitecture", .notes = table.notes};
    std::vector<std::string> models;
    for (const Scope& whole : wholes) {
        const CoreMetrics& core = *whole.core;
        models.push_back(model_text(core, wholes.size() > 1));
        for (const std::string& problem : core.model().problems)
            section.notes.push_back({problem, Severity::warning});
        if (run.cpu_model.empty()) {
            if (&whole != &wholes.front()) continue;
            section.notes.push_back(
                {"The CPU's model is not known, so there are only generic metrics. For the top-down "
                 "tree, import again with --cpu-model, such as GenuineIntel-6-97.",
                 Severity::warning});
        } else if (!core.model().has_tree()) {
            section.notes.push_back(
                {fmt::format("Sepia has no top-down model for this CPU ({}), so there are only "
                             "generic metrics.",
                             run.cpu_model),
                 Severity::warning});
        }
        if (run.threads_per_core == 0 && whole.breakdown.used_smt_setting) {
            section.notes.push_back(
                {fmt::format("These formulas depend on SMT, which the events suggest was {}. If it "
                             "was not, import again with --smt {}.",
                             core.smt_on() ? "on" : "off", core.smt_on() ? "off" : "on"),
                 Severity::warning});
        }
        if (!core.ignored_events().empty()) {
            section.notes.push_back(
                {fmt::format("Left out, since they count other code (:u or :k) than the rest: {}.",
                             text::join(core.ignored_events(), ", ")),
                 Severity::warning});
        }
    }
    const std::string& privilege = wholes.front().core->privilege();
    section.facts = {{"result", parts.name(), "Result"},
                     {"backend", run.backend, "Backend"},
                     {"cpu_model", run.cpu_model.empty() ? Value() : Value(run.cpu_model), "CPU",
                      run.cpu_name.empty() ? "" : fmt::format("{} ({})", run.cpu_name, run.cpu_model)},
                     {"models", models, "Model", text::join(models, "; ")},
                     {"code", privilege.empty() ? "user and kernel" : privilege, "Code"}};
    return section;
}

// Why there are gaps and question marks.
Notes explanations(const std::vector<Scope>& wholes, const std::vector<Scope>& rows) {
    std::set<Doubt> doubts;
    for (const auto* scopes : {&wholes, &rows}) {
        for (const Scope& scope : *scopes) {
            for (const MetricValue& value : scope.breakdown.values) doubts.insert(value.doubt);
        }
    }
    Notes notes;
    for (const Scope& whole : wholes) {
        std::vector<std::string> missing;
        const std::vector<pmu::Metric>& metrics = whole.core->model().metrics;
        for (size_t index = 0; index < metrics.size(); ++index) {
            if (metrics[index].level != 1 && metrics[index].level != 2) continue;
            for (const std::string& input : whole.breakdown.values[index].missing) {
                if (std::find(missing.begin(), missing.end(), input) == missing.end())
                    missing.push_back(input);
            }
        }
        if (missing.empty()) continue;
        notes.push_back({fmt::format("Levels 1 and 2{} need events that were not counted: {}.",
                                     wholes.size() > 1 ? " (" + whole.core->core_type() + ")" : "",
                                     text::join(missing, ", "))});
    }
    if (doubts.contains(Doubt::few_samples))
        notes.push_back(
            {"A figure marked ? is uncertain: it rests on too few samples. Run for longer, or raise -F."});
    if (doubts.contains(Doubt::short_share)) {
        notes.push_back(
            {"A figure marked ? is uncertain: its events had a counter for 5% of the time or less, or were "
             "not counted on some CPUs or in some intervals. Run for longer, or with fewer events.",
             Severity::warning});
    }
    if (doubts.contains(Doubt::impossible)) {
        notes.push_back(
            {"A figure marked ? is uncertain: it is outside 0 to 100%, so its counts contradict each other. "
             "They may be from another model of CPU, or from different phases of the program.",
             Severity::warning});
    }
    return notes;
}

void add_advice(const std::vector<Scope>& scopes, bool is_hybrid, Report& report) {
    const Advisor advisor;
    Table table{.key = "advice",
                .columns = {{"core_type"}, {"subject"}, {"bottleneck"}, {"meaning"}, {"figures"}, {"try"}}};
    std::vector<const Scope*> ranked;
    for (const Scope& scope : scopes) {
        if (scope.row == nullptr || scope.cycles_percent.value_or(0) >= kLeastAdvisedPercent)
            ranked.push_back(&scope);
    }
    const CoreMetrics* core = nullptr;
    size_t advised = 0;
    for (const Scope* scope : ranked) {
        if (std::exchange(core, scope->core) != scope->core) advised = 0;
        const auto advice = advisor.advise(core->model(), scope->breakdown);
        if (!advice || advised++ >= kAdvisedRows) continue;
        const std::string subject = scope->row == nullptr ? "The program" : scope->row->label;
        table.rows.push_back({{core->core_type(), subject, advice->bottleneck, advice->meaning,
                               advice->figures, advice->remedy}});
        report.sections.push_back(
            {.title = fmt::format("{}{}: {}", subject, is_hybrid ? " (" + core->core_type() + ")" : "",
                                  advice->bottleneck),
             .facts = {{.label = "Why", .text = advice->meaning},
                       {.label = "Figures", .text = text::join(advice->figures, ", ")},
                       {.label = "Try", .text = advice->remedy}},
             .role = Role::advice});
    }
    report.sections.push_back({.table = std::move(table)});
}

}  // namespace

Report uarch_report(const Parts& parts, const Request& request, const Perfmon& perfmon) {
    const EventTable table = tally_events(parts, request.query);
    const std::vector<Tally> totals = totals_of(table);
    const bool counted_hardware = std::any_of(
        table.events.begin(), table.events.end(),
        [](const TalliedEvent& event) { return !event.event.core_type.empty() && !event.in_nanoseconds; });
    if (!counted_hardware) {
        throw Error(fmt::format(
            "{} holds no counts of hardware events. Make a result with 'collect uarch-exploration', "
            "or with 'sepia import' from the output of 'perf stat -x,'.",
            parts.name()));
    }

    std::deque<CoreMetrics> cores;
    std::vector<Scope> wholes;
    std::vector<Scope> rows;
    size_t left_out = 0;
    for (const std::string& type : core_types_in(table)) {
        const CoreMetrics& core = cores.emplace_back(table, type, pmu::perfmon_directory(perfmon.directory));
        wholes.push_back(
            {&core, nullptr, std::nullopt, core.evaluate(totals, request.query.filters.empty())});
        left_out += add_rows(core, table, request, rows);
    }

    Report report{"uarch", {heading(parts, table, wholes)}};
    Table tree = tree_table(wholes, {}, request);
    if (!request.query.keys.empty() && request.format != Format::text) {
        tree.key = "whole";
        report.sections.push_back({.table = tree_table(rows, table.key_columns, request)});
    }
    report.sections.push_back(
        {.title = "Top-down tree, in shares of the pipeline's slots", .table = std::move(tree)});
    report.sections.push_back({.table = metrics_table(wholes, request)});
    if (!table.key_columns.empty())
        report.sections.push_back({.table = breakdown_table(rows, table.key_columns, request)});
    report.sections.back().notes = explanations(wholes, rows);
    if (left_out != 0) {
        report.sections.back().notes.push_back(
            {fmt::format("Left out: {}. --limit 0 shows all.", counted(left_out, "more row"))});
    }
    add_advice(rows.empty() ? wholes : rows, wholes.size() > 1, report);
    return report;
}

}  // namespace sepia::analyzer
