// `sepia events`: lists and searches the events that a CPU and the kernel have.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "analyzer/render/render.h"
#include "analyzer/reports/shared_options.h"
#include "cli/commands/commands.h"
#include "cli/commands/pmu_options.h"
#include "common/pmu/catalog.h"
#include "common/pmu/core_events.h"
#include "common/text/nearest.h"
#include "common/text/split.h"
#include "common/trace/fields.h"
#include "common/trace/tracefs.h"

namespace sepia::cli {
namespace {

Help events_help() {
    return {"sepia events", "[PATTERN] [options]",
            "Lists the events that this CPU and kernel have. PATTERN is a word in a name or description, or "
            "a glob for "
            "names.\n\n"
            "'collect events -e' takes these names in any letter case, and also:\n"
            "  r01c2                          a raw code, in hexadecimal\n"
            "  cpu/event=0xc2,umask=1/        its fields; also cmask, edge, inv and offcore_rsp\n"
            "  EVENT:u  EVENT:k  EVENT:pp     user code alone, kernel code alone, precise addresses\n"
            "  EVENT:period=N                 a sample every N of this event, whatever the others have\n"
            "  {EVENT,EVENT}                  a group, which is on the counters together\n"
            "  sched:sched_switch  'sched:*'  tracepoints, also by a glob\n"
            "  uprobe:[FILE:]FUNCTION         each call of a function of the program or a library\n"
            "  kprobe:FUNCTION                each call of a function of the kernel",
            "  sepia events cache\n"
            "  sepia events 'syscalls:*open*'\n"
            "  sepia events 'mem_load*' --perfmon-dir ~/perfmon\n"
            "  sepia events topdown --cpu-model GenuineIntel-6-97"};
}

pmu::Machine machine_of(const std::optional<pmu::CpuModel>& cpu) {
    if (!cpu) return pmu::this_machine();
    pmu::Machine machine{*cpu, "", {}};
    for (const std::string& type : pmu::core_types(*cpu)) machine.cores.push_back({"cpu", type, 0, {}});
    return machine;
}

bool matches(const pmu::ListedEvent& event, const std::string& pattern) {
    if (pattern.find_first_of("*?[") != std::string::npos)
        return fnmatch(pattern.c_str(), event.name.c_str(), FNM_CASEFOLD) == 0;
    return text::lower_case(event.name + "\n" + event.description).find(text::lower_case(pattern)) !=
           std::string::npos;
}

// By their fields, which are the keys that their samples can be grouped by.
void describe_tracepoints(const trace::Tracefs& tracefs, std::vector<pmu::ListedEvent>& events) {
    for (pmu::ListedEvent& event : events) {
        const auto tracepoint = event.source == "tracepoint" ? tracefs.find(event.name) : std::nullopt;
        if (!tracepoint) continue;
        try {
            std::vector<std::string> names;
            for (const trace::Field& field : trace::parse_format(tracepoint->format))
                names.push_back(field.name);
            event.description = names.empty() ? "No fields" : "Fields: " + text::join(names, ", ");
        } catch (const Error& error) {
            event.description = fmt::format("Its fields are unknown: {}", error.what());
        }
    }
}

// Names are long and descriptions are sentences, which a table would cut short.
void write_list(const std::vector<pmu::ListedEvent>& events, bool is_hybrid, analyzer::Output& output) {
    for (const pmu::ListedEvent& event : events) {
        const std::string types =
            is_hybrid && !event.core_types.empty() ? ": " + text::join(event.core_types, ", ") : "";
        const std::string about = fmt::format("{} [{}{}]", event.description, event.source, types);
        const analyzer::Section entry{.title = event.name,
                                      .facts = {{.label = "  ", .text = std::string(text::trim(about))}}};
        analyzer::render_text({"events", {entry}}, output);
    }
}

analyzer::Table table_of(const std::vector<pmu::ListedEvent>& events) {
    analyzer::Table table{.columns = {{"event"}, {"source"}, {"core_types"}, {"description"}}};
    for (const pmu::ListedEvent& event : events)
        table.rows.push_back({{event.name, event.source, event.core_types, event.description}});
    return table;
}

struct EventsChoices {
    analyzer::Perfmon perfmon;
    std::optional<pmu::CpuModel> cpu;
    analyzer::Format format = analyzer::Format::text;

    void declare(Options& options) {
        perfmon.declare(options);
        add_cpu_model_option(options, "List another CPU's events.", cpu);
        options.choice("format", {"text", "csv", "json"}, "Default: text.",
                       [this](size_t choice) { format = static_cast<analyzer::Format>(choice); });
    }
};

int run_events(const Operands& operands, const EventsChoices& choices) {
    const auto& [perfmon, cpu, format] = choices;
    const std::string pattern = operands.at_most(1).empty() ? "" : operands.words.front();

    const pmu::Catalog catalog(machine_of(cpu), pmu::perfmon_directory(perfmon.directory));
    std::vector<pmu::ListedEvent> events;
    std::vector<std::string> names;
    std::vector<pmu::ListedEvent> known = catalog.list();
    const trace::Tracefs tracefs;
    const std::vector<std::string> tracepoints = cpu ? std::vector<std::string>() : tracefs.names();
    // Thousands of them would bury the rest.
    const bool hides_tracepoints = pattern.empty() && format == analyzer::Format::text;
    for (const std::string& name : tracepoints) {
        if (!hides_tracepoints) known.push_back({name, "tracepoint"});
    }
    for (pmu::ListedEvent& event : known) {
        names.push_back(event.name);
        if (matches(event, pattern)) events.push_back(std::move(event));
    }

    describe_tracepoints(tracefs, events);

    analyzer::Report report{"events", {{.table = table_of(events)}}};
    Notes& notes = report.sections.back().notes;
    if (events.empty()) {
        const auto close = text::nearest(pattern, names);
        notes.push_back(
            {fmt::format("No event matches '{}'.{}", pattern,
                         close.empty() ? "" : fmt::format(" Did you mean {}?", text::join(close, ", ")))});
    }
    if (!cpu && !tracefs.problem().empty())
        notes.push_back({"Tracepoints are not listed: " + tracefs.problem()});
    if (hides_tracepoints && !tracepoints.empty()) {
        notes.push_back({fmt::format("There are also {} tracepoints. To list them, run: sepia events '*:*'",
                                     tracepoints.size())});
    }
    if (!catalog.has_pmu())
        notes.push_back({fmt::format("There are no hardware events, since {}.", pmu::no_pmu_explanation())});
    for (const pmu::CorePmu& core : catalog.machine().cores) {
        for (const std::string& problem : catalog.events_of(core).problems())
            notes.push_back({problem, Severity::warning});
    }
    analyzer::Output output(std::string{});
    if (format == analyzer::Format::text) write_list(events, catalog.machine().cores.size() > 1, output);
    analyzer::render(report, format, output);
    return 0;
}

}  // namespace

Command events_command() {
    return {"events", "List and search this CPU's events", events_help(), run_events};
}

}  // namespace sepia::cli
