#include "analyzer/reports/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/query/event_choice.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/caveats.h"
#include "analyzer/reports/columns.h"
#include "analyzer/reports/energy_facts.h"
#include "analyzer/reports/hotspots.h"
#include "analyzer/reports/rank_columns.h"
#include "analyzer/reports/regions.h"
#include "analyzer/reports/spin_columns.h"
#include "analyzer/reports/wait_figures.h"
#include "common/text/shell.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

using Facts = std::vector<Fact>;

constexpr uint64_t kSummaryRows = 10;
constexpr size_t kCommandWidth = 160;
constexpr size_t kMostReasons = 3;
constexpr size_t kMostEvents = 8;

Value seconds_or_null(const std::optional<Nanoseconds>& time) {
    return time ? Value(to_seconds(*time)) : Value();
}

void add_run_facts(const Parts& parts, const RunFigures& figures, Facts& facts) {
    const result::Run& run = figures.run;
    std::string command(head(run.command, kCommandWidth));
    if (command.size() < run.command.size()) command += " ...";
    if (run.exit_status.value_or(0) != 0) command += fmt::format("  (exit status {})", *run.exit_status);
    constexpr const char* kStates[] = {"collecting", "collected", "finalized"};
    facts = {
        {"result", parts.name(), "Result",
         figures.parts > 1 ? fmt::format("{}, in {} parts", parts.name(), figures.parts) : ""},
        {"parts", figures.parts},
        {"state", kStates[static_cast<size_t>(run.state)]},
        {"analysis", run.analysis},
        {"command", run.command, command.empty() ? "" : "Command", command},
        {"exit_status", run.exit_status ? Value(static_cast<uint64_t>(*run.exit_status)) : Value()},
        {"host", run.host},
        {"kernel", run.kernel},
        {"cpu_name", run.cpu_name},
        {"backend", run.backend, "Backend",
         run.backend_reason.empty() ? "" : fmt::format("{} ({})", run.backend, run.backend_reason)},
        {"backend_reason", run.backend_reason},
    };
}

void add_time_facts(const RunFigures& figures, Facts& facts) {
    const result::Run& run = figures.run;
    std::optional<Nanoseconds> used = figures.cpu_time();
    std::string text = "unknown";
    if (used) {
        text = fmt::format("{} ({} user, {} system)", format_duration(*used), format_duration(*run.user_time),
                           format_duration(*run.system_time));
    } else if (figures.timed_event() != nullptr) {
        used = figures.timed_event()->weight;
        text = format_duration(*used) + " by the samples";
    }
    if (run.collector_time) text += "; the collector took " + format_duration(*run.collector_time);
    facts.insert(facts.end(),
                 {{"elapsed_seconds", to_seconds(run.elapsed), "Elapsed",
                   format_duration(run.elapsed) +
                       (figures.paused == 0 ? "" : ", paused for " + format_duration(figures.paused))},
                  {"paused_seconds", to_seconds(figures.paused)},
                  {"cpu_seconds", seconds_or_null(used), "CPU time", text},
                  {"user_seconds", seconds_or_null(run.user_time)},
                  {"system_seconds", seconds_or_null(run.system_time)},
                  {"collector_cpu_seconds", seconds_or_null(run.collector_time)}});
}

std::string samples_text(const RunFigures& figures) {
    std::vector<std::string> events;
    const bool are_many = figures.sampled.size() > kMostEvents;
    for (const SampledEvent& row : figures.sampled) {
        const auto& [event, samples, weight] = row;
        if (is_wait(event)) continue;
        if (are_many && (samples == 0 || events.size() == kMostEvents)) continue;
        std::string text = fmt::format("{} of {}", format_count(samples), event.name);
        if (const auto due = figures.due(row)) {
            text += *due == weight ? " (exact)" : fmt::format(" (of {} counted)", format_count(*due));
        } else if (&row == figures.sampled.data() && samples != 0 && figures.achieved_rate()) {
            text += fmt::format(" at {} Hz", format_count(std::llround(*figures.achieved_rate())));
            if (event.frequency != 0) text += fmt::format(" ({} asked)", format_count(event.frequency));
        }
        if (event.user != event.kernel) text += event.user ? ", user space only" : ", kernel only";
        events.push_back(std::move(text));
    }
    if (are_many) events.push_back(counted(figures.sampled.size() - events.size(), "more event"));
    const result::Run& run = figures.run;
    std::string losses = (run.lost_samples == 0 ? "none" : format_count(run.lost_samples)) + " lost";
    if (run.throttles != 0) losses += ", throttled " + counted(run.throttles, "time");
    events.push_back(std::move(losses));
    return text::join(events, "; ");
}

std::string stacks_text(const RunFigures& figures) {
    if (figures.run.stacks == result::StackMode::none) return "not collected";
    const auto complete = figures.complete_stacks();
    if (!complete) return "none in user space";
    std::string text = format_percent(100 * *complete) + " complete";
    std::vector<Truncation> reasons = truncations(figures);
    reasons.resize(std::min(reasons.size(), kMostReasons));
    for (const Truncation& reason : reasons) {
        text += fmt::format("; {} {}", format_percent(percent_of(reason.samples, figures.user_stacks())),
                            reason.cause);
    }
    if (figures.run.shortened_stacks != 0) {
        text += fmt::format("; {} copied in part, to keep up", format_count(figures.run.shortened_stacks));
    }
    return text;
}

void add_sample_facts(const RunFigures& figures, Facts& facts) {
    const result::Run& run = figures.run;
    const result::Event event = figures.sampled.empty() ? result::Event() : figures.sampled.front().event;
    const SampledEvent* timed = figures.timed_event();
    std::optional<double> coverage = figures.coverage();
    if (coverage) coverage = std::min(*coverage, 1.0);
    const bool is_exact = run.traits.has(result::Trait::exact_counts);
    const bool any = figures.samples != 0 && !is_exact;
    std::vector<std::string> totals;
    for (const SampledEvent& one : figures.sampled)
        totals.push_back(format_count(one.weight) + " " + one.event.name);
    facts.insert(facts.end(),
                 {{"event", figures.sampled.empty() ? Value() : Value(event.name)},
                  {"samples", figures.samples,
                   figures.sampled.empty() ? ""
                   : is_exact              ? "Counted"
                                           : "Samples",
                   is_exact ? text::join(totals, ", ") : samples_text(figures)},
                  {"requested_hz", event.frequency == 0 ? Value() : Value(event.frequency)},
                  {"achieved_hz", is_exact ? Value() : value_or_null(figures.achieved_rate())},
                  {"lost_samples", run.lost_samples},
                  {"lost_records", run.lost_records},
                  {"throttles", run.throttles},
                  {"shortened_stacks", run.shortened_stacks},
                  {"complete_stacks", value_or_null(figures.complete_stacks()), any ? "Stacks" : "",
                   stacks_text(figures)},
                  {"sampled_seconds", timed == nullptr ? Value() : Value(to_seconds(timed->weight))},
                  {"cpu_time_coverage", value_or_null(coverage), any && timed != nullptr ? "Coverage" : "",
                   coverage ? format_percent(100 * *coverage) + " of the CPU time" : ""}});
}

Section counts_section(const RunFigures& figures) {
    Table table{.key = figures.sampled.empty() && !figures.counted.empty() ? kMainTable : "counts",
                .columns = {{"count", "Count", Style::count, "not counted"},
                            {"counted_percent", "Counted for", Style::percent},
                            {"event"},
                            {"core_type"},
                            {"", "Event"}}};
    for (const auto& [event, scaled, enabled, running] : figures.counted) {
        const bool is_hybrid =
            std::any_of(figures.counted.begin(), figures.counted.end(), [&event = event](auto& other) {
                return other.event.name == event.name && other.event.core_type != event.core_type;
            });
        table.rows.push_back(
            {{running == 0 ? Value() : Value(std::round(scaled)), percent_of(running, enabled), event.name,
              event.core_type, is_hybrid ? event.core_type + "/" + event.name : event.name}});
    }
    // Beside the samples of the same events, counts would only lengthen the text.
    if (figures.counted.size() <= figures.sampled.size()) {
        for (Column& column : table.columns) column.title.clear();
    }
    return {.table = std::move(table)};
}

// Text has these, but for the marks, in its facts and notes.
void add_data_tables(const RunFigures& figures, Report& report) {
    Table events{"events", {{"event"}, {"samples"}, {"counted"}, {"lost"}}};
    for (const SampledEvent& row : figures.sampled) {
        const auto due = figures.due(row);
        events.rows.push_back(
            {{row.event.name, row.samples, value_or_null(due), due ? Value(*due - row.weight) : Value()}});
    }
    Table reasons{"truncated_stacks", {{"reason"}, {"samples"}}};
    for (const Truncation& reason : truncations(figures))
        reasons.rows.push_back({{reason.key, reason.samples}});
    Table modules{"modules_without_symbols", {{"module"}, {"path"}, {"build_id"}, {"percent"}}};
    for (const auto& [module, weight] : figures.unnamed) {
        modules.rows.push_back({{module.name, module.path, module.build_id,
                                 percent_of(weight, figures.sampled.front().weight)}});
    }
    Table marks{"marks",
                {{"seconds", figures.marks.empty() ? "" : "At", Style::seconds},
                 {"name", figures.marks.empty() ? "" : "Mark"}}};
    for (const auto& [time, name] : figures.marks) marks.rows.push_back({{to_seconds(time), name}});
    for (Table* table : {&events, &reasons, &modules, &marks})
        report.sections.push_back({.table = std::move(*table)});
}

Section next_commands(const Parts& parts, const RunFigures& figures) {
    Section section{.title = "Next", .role = Role::next_commands};
    const auto add = [&](const char* purpose, std::string_view command) {
        section.facts.push_back(
            {.label = purpose,
             .text = fmt::format("sepia {} -r {}", command, text::shell_word(parts.name()))});
    };
    if (figures.waits) add("Waits", "report threading");
    const bool is_heap = figures.run.traits.has(result::Trait::heap);
    if (is_heap) add("Heap", "report heap");
    if (figures.run.traits.has(result::Trait::exact_counts)) add("Calls", "report calls");
    if (figures.run.analysis == "mpi-trace") add("MPI", "report mpi");
    if (parts.has_ranks()) add("Ranks", "report ranks");
    add("Functions", is_heap ? "report hotspots --call-stack-mode user-only" : "report hotspots");
    if (figures.run.stacks == result::StackMode::none) return section;
    add("Callers", "report bottom-up");
    add("Call tree", "report top-down");
    add("In a browser", "report html -o profile.html");
    return section;
}

}  // namespace

Report summary_report(const Parts& parts, const Request& request, const Ordering& ordering) {
    RunMeter meter(parts);
    const RankedProfile ranked = run_ranked_query(parts, hotspots_query(request),
                                                  [&meter](const result::Part& part) { meter.add(part); });
    const RunFigures figures = meter.finish();
    const Profile& profile = ranked.profile;

    Section overview{.title = "Summary"};
    add_run_facts(parts, figures, overview.facts);
    add_time_facts(figures, overview.facts);
    add_spin_facts(ranked, overview.facts);
    add_starvation_facts(figures.starvation, overview.facts);
    add_energy_facts(figures, overview.facts);
    add_sample_facts(figures, overview.facts);
    add_charging_fact(parts, overview.facts);
    add_region_facts(figures, overview.facts);
    add_wait_facts(figures.waits, overview.facts);
    add_rank_facts(ranked, overview.facts);
    Report report{"summary", {std::move(overview), counts_section(figures)}};

    if (!figures.sampled.empty() || figures.counted.empty()) {
        Section hottest = hotspots_section(ranked, request, ordering.order, kSummaryRows);
        hottest.role = Role::hottest;
        hottest.title =
            figures.sampled.size() > 1 ? "Hottest, by " + profile.series.front().label : "Hottest";
        add_filter_fact(profile, hottest.facts);
        hottest.notes.clear();
        report.sections.push_back(std::move(hottest));
    }
    report.sections.push_back(spans_section(figures, request.row_limit(kSummaryRows)));
    Section trust;
    add_region_notes(figures, trust.notes);
    append(trust.notes, profile.warnings);
    for (Note& note : caveats(figures)) trust.notes.push_back(std::move(note));
    report.sections.push_back(std::move(trust));
    add_data_tables(figures, report);
    if (figures.samples != 0) report.sections.push_back(next_commands(parts, figures));
    return report;
}

}  // namespace sepia::analyzer
