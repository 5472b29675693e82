// `sepia export`: writes a result in another tool's format.
#include <fmt/format.h>
#include <unistd.h>

#include "analyzer/render/render.h"
#include "cli/commands/commands.h"
#include "cli/commands/entries.h"
#include "cli/commands/query_options.h"
#include "common/os/error.h"

namespace sepia::cli {
namespace {

Help export_help(const Words& formats) {
    return {"sepia export", "FORMAT [options]",
            "Writes a result in another tool's format. FORMAT is one of:" + listed(formats, 12),
            "  sepia export svg -o profile.svg\n"
            "  sepia export sql | sqlite3 samples.db\n"
            "  sepia export folded -r r003hs --filter 'thread=worker*' -o workers.folded"};
}

struct ExportChoices {
    Paths paths;
    analyzer::Query query;
    std::vector<analyzer::ExportEntry> entries = export_entries();
    std::vector<analyzer::ExportWriter::Function> writers;  // One an entry.

    void declare(Options& options) {
        add_query_options(options, paths, query);
        for (const analyzer::ExportEntry& entry : entries) writers.push_back(entry.write.bind(options));
    }
};

int export_directory(const analyzer::ExportEntry& format, const analyzer::Parts& parts,
                     const ExportChoices& choices) {
    const std::string& directory = choices.paths.output;
    if (directory.empty() || directory == "-")
        throw Error(fmt::format("{} is a directory of files. Name one with -o DIR.", format.name));
    const Notes notes =
        parts.despite_damage([&] { return format.write_directory(parts, choices.query, directory); });
    analyzer::print_warnings(notes, STDERR_FILENO);
    return 0;
}

int run_export(const Operands& operands, ExportChoices& choices) {
    Paths& paths = choices.paths;
    const size_t kind = choose_kind(operands, "format", words_of(choices.entries), paths);
    const analyzer::ExportEntry& format = choices.entries[kind];
    if (format.is_binary && paths.output.empty() && ::isatty(STDOUT_FILENO) != 0)
        throw Error(fmt::format("{} is a binary format. Name a file with -o FILE.", format.name));
    const analyzer::Parts parts = paths.open(paths.result);
    if (format.write_directory != nullptr) return export_directory(format, parts, choices);
    const analyzer::Query query = format.query == nullptr ? choices.query : format.query(choices.query);
    const analyzer::Profile profile = parts.despite_damage([&] { return run_query(parts, query); });
    analyzer::print_warnings(profile.warnings, STDERR_FILENO);
    analyzer::Output held;
    if (format.may_refuse) choices.writers[kind](parts, profile, held);
    analyzer::Output output(paths.output);
    if (format.may_refuse) {
        output.write(held.text());
    } else if (format.write_timeline != nullptr) {
        analyzer::print_warnings(format.write_timeline(parts, profile, report_entries(), output),
                                 STDERR_FILENO);
    } else {
        choices.writers[kind](parts, profile, output);
    }
    output.finish();
    return 0;
}

}  // namespace

Command export_command() {
    const Words formats = words_of(export_entries());
    return {"export", "Write a result in another tool's format", export_help(formats), run_export, formats};
}

}  // namespace sepia::cli
