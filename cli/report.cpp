// `sepia report`: reads a result and prints one report of it.
#include <fmt/format.h>
#include <unistd.h>

#include "analyzer/html/page.h"
#include "analyzer/reports/asm.h"
#include "analyzer/reports/callstacks.h"
#include "analyzer/reports/hotspots.h"
#include "analyzer/reports/hw_events.h"
#include "analyzer/reports/memory.h"
#include "analyzer/reports/ranks.h"
#include "analyzer/reports/source.h"
#include "analyzer/reports/summary.h"
#include "analyzer/reports/threading.h"
#include "analyzer/reports/trees.h"
#include "analyzer/reports/uarch.h"
#include "cli/commands.h"
#include "cli/pmu_options.h"
#include "cli/query_options.h"
#include "cli/source_options.h"

namespace sepia::cli {
namespace {

struct Kind {
    const char* name;
    const char* purpose;
    analyzer::Report (*make)(const analyzer::Parts&, const analyzer::Request&);  // Null for the page.
};

constexpr Kind kKinds[] = {
    {"summary", "What ran, its hottest functions, and how far to trust them", analyzer::summary_report},
    {"hotspots", "The functions that took the most time", analyzer::hotspots_report},
    {"callstacks", "The heaviest whole stacks", analyzer::callstacks_report},
    {"top-down", "The call tree, from its roots", analyzer::top_down_report},
    {"bottom-up", "The hot functions, each with its callers", analyzer::bottom_up_report},
    {"source", "A function's source lines, each with its time", analyzer::source_report},
    {"asm", "A function's instructions and loops, each with its time", analyzer::asm_report},
    {"html", "All of these in one file, for a browser", nullptr},
    {"threading", "Running and waiting by thread, the top waits, and contended locks",
     analyzer::threading_report},
    {"ranks", "Computing and MPI time by rank, and the imbalance", analyzer::ranks_report},
    {"hw-events", "Counts of events, in all and by function, module, thread or CPU",
     analyzer::hw_events_report},
    {"uarch", "Why the code is slow: the top-down breakdown, and what to try", analyzer::uarch_report},
    {"memory", "Load latency and data source, and contended cache lines", analyzer::memory_report},
};

Help report_help() {
    std::string description = "Reads a result and prints a report. KIND is one of:";
    for (const Kind& kind : kKinds) description += fmt::format("\n  {:<12} {}", kind.name, kind.purpose);
    return {"sepia report", "KIND [options]", description,
            "  sepia report hotspots --group-by source-line --filter function=parse\n"
            "  sepia report top-down -r r003hs --filter 'stack=Parser::*' --time-filter 2:5\n"
            "  sepia report hotspots --group-by thread,module --format csv -o modules.csv"};
}

void add_report_options(Options& options, analyzer::Request& request) {
    options.value("group-by", "KEY,...",
                  "What tells rows apart: any keys of --filter but stack. Repeatable. Default: function.",
                  [&query = request.query](const std::string& typed) { analyzer::add_keys(typed, query); });
    options.choice("format", {"text", "csv", "json"}, "Default: text.",
                   [&request](size_t choice) { request.format = static_cast<analyzer::Format>(choice); });
    options.choice("sort", {"self", "total"},
                   "Order hotspots by their own time (default), or with their callees'.",
                   [&request](size_t choice) { request.order = static_cast<analyzer::Order>(choice); });
    options.text("function", "PATTERN", "For source and asm: a name or a glob. Default: the hottest.",
                 request.function);
    add_search_options(options, request.search_directories, request.path_prefixes);
    options.flag("no-source", "For html: leave the text of source lines out of the page.",
                 request.omits_source);
}

void write_page(const analyzer::Parts& parts, const analyzer::Request& request, const std::string& path) {
    if (request.format != analyzer::Format::text)
        throw Error("'report html' writes HTML, so leave out --format");
    if (path.empty() && ::isatty(STDOUT_FILENO) != 0)
        throw Error("name a file for the page: sepia report html -o profile.html");
    const std::string page = html_page(parts, request);
    analyzer::Output output(path);
    output.write(page);
    output.finish();
}

}  // namespace

int run_report(const Arguments& arguments) {
    Paths paths;
    analyzer::Request request;
    uint64_t limit = UINT64_MAX;
    Options options(report_help());
    add_query_options(options, paths, request.query);
    add_report_options(options, request);
    add_perfmon_option(options, request.perfmon_directory);
    options.number("limit", "N", "Show the N heaviest rows; 0 for all, which is the default but in text.",
                   limit);
    if (!options.parse(arguments)) return 0;
    if (limit != UINT64_MAX) request.limit = limit;

    std::vector<std::string> names;
    for (const Kind& kind : kKinds) names.emplace_back(kind.name);
    const Kind& kind = kKinds[choose_kind(options, "report", names, paths)];
    const analyzer::Parts parts(paths.result, true, paths.range);
    if (kind.make == nullptr) {
        write_page(parts, request, paths.output);
        return 0;
    }
    const analyzer::Report report = kind.make(parts, request);
    analyzer::Output output(paths.output);
    analyzer::render(report, request.format, output);
    return 0;
}

}  // namespace sepia::cli
