// `sepia finalize`: adds names and lines to a result, and says what it added.
#include "common/finalize/finalize.h"

#include <fmt/format.h>
#include <unistd.h>

#include "analyzer/render/characters.h"
#include "analyzer/reports/shared_options.h"
#include "cli/commands/commands.h"
#include "cli/commands/source_options.h"
#include "common/finalize/source_files.h"
#include "common/os/files.h"
#include "common/result/directory.h"
#include "common/text/split.h"

namespace sepia::cli {
namespace {

Help finalize_help() {
    return {
        "sepia finalize", "[options]",
        "Adds function names, source lines and inlined functions to a result, from the programs that ran "
        "and\n"
        "their debug files. A collection ends by doing this. Repeat it, on any machine, when more debug "
        "files\n"
        "are at hand, or after a collector was killed. Files are matched by build id, and nothing is lost.",
        "  sepia finalize                                 After installing debug packages\n"
        "  sepia finalize -r r003hs --search-dir build    With the unstripped programs below build/\n"
        "  DEBUGINFOD_URLS=https://debuginfod.debian.net sepia finalize"};
}

std::string describe_added(const finalize::ModuleOutcome& found) {
    std::vector<std::string> added;
    for (const auto& [what, count] :
         {std::pair{"names", found.names_added}, std::pair{"lines", found.lines_added},
          std::pair{"inlined functions", found.inlining_added}}) {
        if (count != 0) added.push_back(fmt::format("{} for {}", what, count));
    }
    if (added.empty()) return {};
    return fmt::format("added {} of its {} sampled addresses, from {}", text::join(added, ", "),
                       found.locations, found.read_from);
}

std::string describe_missing(const finalize::ModuleOutcome& found) {
    const result::Module& module = found.module;
    const bool is_file = module.kind == result::ModuleKind::file;
    if (is_file ? module.has_lines && module.problem.empty() : module.problem.empty()) return {};
    const bool lacks_names =
        found.unnamed != 0 && (module.symbols != result::SymbolSource::full || !module.problem.empty());
    std::string text = lacks_names ? fmt::format("no names for {} of its {} sampled addresses", found.unnamed,
                                                 found.locations)
                                   : "no lines";
    if (!module.problem.empty()) return text + ": " + module.problem;
    if (found.replaced) text += "; " + module.path + " is no longer the file that ran";
    return module.build_id.empty() ? text : text + " (build id " + module.build_id + ")";
}

void print(const std::string& path, const finalize::Outcome& outcome) {
    std::string added;
    std::string missing;
    for (const finalize::ModuleOutcome& found : outcome.modules) {
        if (found.locations == 0) continue;
        const auto line = [&](const std::string& text) {
            return text.empty() ? "" : "  " + analyzer::printable(found.module.name + ": " + text) + "\n";
        };
        added += line(describe_added(found));
        missing += line(describe_missing(found));
    }
    fmt::print("Finalized {}{}{}\n{}", analyzer::printable(path),
               outcome.was_interrupted ? ", whose collector was killed" : "",
               added.empty() ? ". No new names or lines were found." : ":", added);
    if (missing.empty()) return;
    fmt::print(
        "Still missing:\n{}Build with -g, install debug packages, or use --search-dir or DEBUGINFOD_URLS.\n",
        missing);
}

struct FinalizeChoices {
    std::string result;
    analyzer::FileSearch search;
    bool embeds_sources = false;
    bool quiet = false;

    void declare(Options& options) {
        options.text("result,r", Placeholder::directory("RESULT"),
                     "A result directory, or one part of it. Default: the newest here.", result);
        search.declare(options);
        add_embed_option(options, embeds_sources);
        options.flag("quiet,q", "Print only warnings.", quiet);
    }
};

int run_finalize(const Operands& operands, const FinalizeChoices& choices) {
    const auto& [result, search, embeds_sources, quiet] = choices;
    operands.at_most(0);
    if (!search.path_prefixes.empty() && !embeds_sources)
        throw Error("--path-prefix finds sources, which finalizing reads only with --embed-sources");

    for (const std::string& path : result::find_parts(result)) {
        os::Progress progress(!quiet);
        finalize::Outcome outcome = finalize::finalize_again(path, search.directories, progress);
        if (embeds_sources)
            finalize::embed_sources(path, search.directories, search.path_prefixes, outcome.warnings);
        if (!quiet) print(path, outcome);
        for (const std::string& warning : outcome.warnings) {
            os::write_all(STDERR_FILENO, "sepia: " + analyzer::printable(warning) + "\n");
        }
    }
    return 0;
}

}  // namespace

Command finalize_command() {
    return {"finalize", "Add names and lines to a result, from debug files", finalize_help(), run_finalize};
}

}  // namespace sepia::cli
