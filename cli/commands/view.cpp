// `sepia view`: a full-screen browser of a result.
#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/entries.h"
#include "cli/commands/query_options.h"
#include "common/os/error.h"
#include "common/text/shell.h"
#include "features/terminal/screen_loop.h"

namespace sepia::cli {
namespace {

Help view_help() {
    return {
        "sepia view", "[RESULT] [options]",
        "Browses a result in the terminal: its hot functions, their callers, the call trees, a flame graph,\n"
        "source beside assembly, and its other reports. The options say what it starts with. Key ? lists\n"
        "the keys, and q quits.",
        "  sepia view                                  The newest result here\n"
        "  sepia view -r r003tr --weight wait\n"
        "  sepia view --call-stack-mode user-only --time-filter 2:5"};
}

struct ViewChoices {
    Paths paths;
    analyzer::Query query;
    analyzer::Ordering ordering;
    analyzer::FileSearch search;

    void declare(Options& options) {
        Options of_reports;
        add_query_options(of_reports, paths, query);
        options.borrow(of_reports, [](const std::string& name) { return name != "output"; });
        ordering.declare(options);
        search.declare(options);
    }
};

int run_view(const Operands& operands, ViewChoices& choices) {
    Paths& paths = choices.paths;
    if (!operands.at_most(paths.result.empty() ? 1 : 0).empty()) paths.result = operands.words.front();
    if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0) {
        throw Error(fmt::format(
            "'sepia view' needs a terminal; over ssh, give it one with ssh -t. For a table, run: sepia "
            "report "
            "hotspots{}",
            paths.result.empty() ? "" : " -r " + text::shell_word(paths.result)));
    }
    const terminal::Choice first{.query = choices.query,
                                 .frames = paths.frames.value_or(analyzer::FrameView::mixed),
                                 .charging = paths.charging};
    // A result that is collected meanwhile must not take the place of the newest.
    const auto read = [paths](const terminal::Choice& choice) mutable {
        analyzer::Parts parts(paths.result, false, paths.range, choice.frames, choice.charging);
        if (paths.hides_arguments) parts.hide_arguments();
        paths.result = parts.name();
        return parts;
    };
    const auto recording = std::make_shared<const terminal::StoredRecording>(read, first);
    return terminal::view(recording->name(), {recording, report_entries(), choices.search}, first,
                          choices.ordering.order);
}

}  // namespace

Command view_command() {
    return {"view", "Browse a result in the terminal", view_help(), run_view};
}

}  // namespace sepia::cli
