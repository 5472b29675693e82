// `sepia export`: writes a result in another tool's format.
#include <fmt/core.h>

#include "analyzer/exports/folded.h"
#include "analyzer/render/render.h"
#include "cli/commands.h"
#include "cli/query_options.h"

namespace sepia::cli {
namespace {

struct Exporter {
    const char* name;
    const char* purpose;
    analyzer::Query (*query)(analyzer::Query selection);
    void (*write)(const analyzer::Profile&, analyzer::Output&);
};

constexpr Exporter kExporters[] = {
    {"folded", "A line a stack, for flame graph tools", analyzer::folded_query, analyzer::write_folded},
};

Help help() {
    std::string description = "Writes a result in another tool's format. FORMAT is one of:";
    for (const Exporter& format : kExporters)
        description += fmt::format("\n  {:<12} {}", format.name, format.purpose);
    return {"sepia export", "FORMAT [options]", description,
            "  sepia export folded | flamegraph.pl > profile.svg\n"
            "  sepia export folded -r r003hs --filter 'thread=worker*' -o workers.folded"};
}

}  // namespace

int run_export(const Arguments& arguments) {
    Paths paths;
    analyzer::Query query;
    Options options(help());
    add_query_options(options, paths, query);
    if (!options.parse(arguments)) return 0;

    std::vector<std::string> names;
    for (const Exporter& format : kExporters) names.emplace_back(format.name);
    const Exporter& format = kExporters[choose_kind(options, "format", names, paths)];
    const analyzer::Profile profile =
        run_query(analyzer::Parts(paths.result, true, paths.range), format.query(query));
    for (const std::string& warning : profile.warnings)
        analyzer::print_warnings({{warning, true}}, STDERR_FILENO);
    analyzer::Output output(paths.output);
    format.write(profile, output);
    output.finish();
    return 0;
}

}  // namespace sepia::cli
