// `sepia export`: writes a result in another tool's format.
#include <fmt/format.h>

#include "analyzer/exports/callgrind.h"
#include "analyzer/exports/folded.h"
#include "analyzer/exports/pprof.h"
#include "analyzer/exports/sql.h"
#include "analyzer/exports/svg.h"
#include "analyzer/exports/trace.h"
#include "analyzer/render/render.h"
#include "cli/commands.h"
#include "cli/query_options.h"
#include "common/os/error.h"

namespace sepia::cli {
namespace {

using analyzer::Output;
using analyzer::Parts;
using analyzer::Profile;
using analyzer::Query;

struct Exporter {
    const char* name;
    const char* purpose;
    Query (*query)(Query selection);
    void (*write)(const Parts&, const Profile&, Output&);
    bool is_binary = false;
};

Query as_selected(Query selection) {
    return selection;
}

constexpr Exporter kExporters[] = {
    {"folded", "A line a stack, for flame graph tools", analyzer::folded_query,
     [](const Parts&, const Profile& profile, Output& output) { write_folded(profile, output); }},
    {"svg", "A flame graph, which zooms and searches in a browser", analyzer::svg_query, analyzer::write_svg},
    {"pprof", "For Go's pprof, and what reads its files", as_selected, analyzer::write_pprof, true},
    {"callgrind", "For KCachegrind and callgrind_annotate", analyzer::callgrind_query,
     analyzer::write_callgrind},
    {"trace", "Trace Event JSON, for Perfetto", as_selected, analyzer::write_trace},
    {"sql", "Plain tables with a row a sample, as a script for sqlite3", analyzer::sql_query,
     analyzer::write_sql},
};

Help export_help() {
    std::string description = "Writes a result in another tool's format. FORMAT is one of:";
    for (const Exporter& format : kExporters)
        description += fmt::format("\n  {:<12} {}", format.name, format.purpose);
    return {"sepia export", "FORMAT [options]", description,
            "  sepia export svg -o profile.svg\n"
            "  sepia export sql | sqlite3 samples.db\n"
            "  sepia export folded -r r003hs --filter 'thread=worker*' -o workers.folded"};
}

}  // namespace

int run_export(const Arguments& arguments) {
    Paths paths;
    analyzer::Query query;
    Options options(export_help());
    add_query_options(options, paths, query);
    if (!options.parse(arguments)) return 0;

    std::vector<std::string> names;
    for (const Exporter& format : kExporters) names.emplace_back(format.name);
    const Exporter& format = kExporters[choose_kind(options, "format", names, paths)];
    if (format.is_binary && paths.output.empty() && ::isatty(STDOUT_FILENO) != 0)
        throw Error(fmt::format("{} is a binary format. Name a file with -o FILE.", format.name));
    const Parts parts(paths.result, true, paths.range);
    const Profile profile = run_query(parts, format.query(query));
    for (const std::string& warning : profile.warnings)
        analyzer::print_warnings({{warning, Severity::warning}}, STDERR_FILENO);
    analyzer::Output output(paths.output);
    format.write(parts, profile, output);
    output.finish();
    return 0;
}

}  // namespace sepia::cli
