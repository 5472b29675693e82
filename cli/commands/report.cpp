// `sepia report`: reads a result and prints one report of it.
#include <fmt/format.h>
#include <unistd.h>

#include "analyzer/render/picture_svg.h"
#include "cli/commands/commands.h"
#include "cli/commands/entries.h"
#include "cli/commands/query_options.h"
#include "common/os/error.h"

namespace sepia::cli {
namespace {

Help report_help(const Words& kinds) {
    return {"sepia report", "KIND [options]",
            "Reads a result and prints a report. KIND is one of:" + listed(kinds, 12),
            "  sepia report hotspots --group-by source-line --filter function=parse\n"
            "  sepia report top-down -r r003hs --filter 'stack=Parser::*' --time-filter 2:5\n"
            "  sepia report hotspots --group-by thread,module --format csv -o modules.csv"};
}

struct ReportChoices {
    struct Bound {
        analyzer::ReportMaker::Function make;
        analyzer::PageMaker::Function make_page;
    };

    Paths paths;
    analyzer::Request request;
    uint64_t limit = UINT64_MAX;
    bool wants_chart = false;
    std::vector<analyzer::ReportEntry> entries = report_entries();
    std::vector<Bound> bound;  // One an entry.

    // KIND may come after the options, and takes those of any other kind too. So all are declared.
    void declare(Options& options) {
        add_query_options(options, paths, request.query);
        options.value("group-by", grouping_keys(),
                      "What tells rows apart: any keys of --filter but stack. Repeatable. Default: function.",
                      [this](const std::string& typed) { analyzer::add_keys(typed, request.query); });
        options.choice("format", {"text", "csv", "json", "svg"},
                       "Default: text. svg is a report's chart, as of roofline.", [this](size_t choice) {
                           wants_chart = choice > static_cast<size_t>(analyzer::Format::json);
                           request.format =
                               wants_chart ? analyzer::Format::text : static_cast<analyzer::Format>(choice);
                       });
        for (const analyzer::ReportEntry& entry : entries)
            bound.push_back({entry.make.bind(options), entry.make_page.bind(options)});
        options.number("limit", "N", "Show the N heaviest rows; 0 for all, which is the default but in text.",
                       limit);
    }
};

void check_page_options(const char* name, const ReportChoices& choices) {
    if (choices.request.format != analyzer::Format::text || choices.wants_chart)
        throw Error(fmt::format("'report {}' writes HTML, so leave out --format", name));
    if (choices.paths.output.empty() && ::isatty(STDOUT_FILENO) != 0)
        throw Error(fmt::format("name a file for the page: sepia report {} -o profile.html", name));
}

int run_report(const Operands& operands, ReportChoices& choices) {
    Paths& paths = choices.paths;
    if (choices.limit != UINT64_MAX) choices.request.limit = choices.limit;
    const size_t kind = choose_kind(operands, "report", words_of(choices.entries), paths);
    const ReportChoices::Bound& bound = choices.bound[kind];
    const analyzer::Parts parts = paths.open(paths.result, choices.entries[kind].frames);
    if (bound.make_page) {
        check_page_options(choices.entries[kind].name, choices);
        const std::string page =
            parts.despite_damage([&] { return bound.make_page(parts, choices.request, choices.entries); });
        analyzer::Output output(paths.output);
        output.write(page);
        output.finish();
    } else {
        const analyzer::Report report =
            parts.despite_damage([&] { return bound.make(parts, choices.request); });
        const analyzer::Picture* chart = choices.wants_chart ? &picture_of(report) : nullptr;
        analyzer::Output output(paths.output);
        chart != nullptr ? render_svg(*chart, output) : render(report, choices.request.format, output);
    }
    return 0;
}

}  // namespace

Command report_command() {
    const Words kinds = words_of(report_entries());
    return {"report", "Print a report of a result", report_help(kinds), run_report, kinds};
}

}  // namespace sepia::cli
