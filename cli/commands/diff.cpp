// `sepia diff`: compares results, and gives CI an exit status.
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "analyzer/diff/conditions.h"
#include "analyzer/diff/diff_graph.h"
#include "analyzer/diff/diff_report.h"
#include "cli/commands/commands.h"
#include "cli/commands/query_options.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::cli {
namespace {

constexpr size_t kSvg = 3;

struct DiffChoices {
    Arguments base;
    Arguments next;
    Paths paths;
    analyzer::DiffRequest request;
    uint64_t limit = UINT64_MAX;
    bool as_graph = false;

    void declare(Options& options);
};

Help diff_help() {
    return {
        "sepia diff", "A B | --base R... --new R... [options]",
        "Says what changed from the base results to the new ones, in absolute CPU time or events: in total,\n"
        "by function and by call path; and in elapsed time. Several results a side take run-to-run noise "
        "into\n"
        "account.",
        "  sepia diff r000hs r001hs\n"
        "  sepia diff --base before-* --new after-* --fail-above 5\n"
        "  sepia diff r000hs r001hs --format svg -o diff.svg\n\n"
        "The exit status is 0 for a pass, 1 for a regression past --fail-above, and 2 for too little data\n"
        "or results that can't be compared."};
}

// Spells `--base a b` as `--base a --base b`.
Arguments with_sides_repeated(const Arguments& arguments) {
    Arguments spelled;
    std::string side;
    for (const std::string& word : arguments) {
        if (word.starts_with('-')) {
            const std::string name = word.substr(0, word.find('='));
            side = name == "--base" || name == "--new" ? name : "";
        } else if (!side.empty() && spelled.back() != side) {
            spelled.push_back(side);
        }
        spelled.push_back(word);
    }
    return spelled;
}

double parse_limit(std::string_view typed) {
    const auto percent = text::parse_real(typed.substr(0, typed.size() - (typed.ends_with('%') ? 1 : 0)));
    if (percent.value_or(-1) < 0)
        throw Error(fmt::format("--fail-above takes a percentage from 0 up, such as 5; not '{}'", typed));
    return *percent;
}

void DiffChoices::declare(Options& options) {
    request.query.keys = {analyzer::Key::function};
    options.list("base", "RESULT...", "The runs before the change.", base);
    options.list("new", "RESULT...", "The runs after it.", next);
    options.value(
        "fail-above", "PERCENT",
        "Exit with 1 if the total grew by more than this; after 'collect threading', the elapsed time.",
        [this](const std::string& typed) { request.fail_above = parse_limit(typed); });
    options.choice("format", {"text", "csv", "json", "svg"},
                   "Default: text. svg is a differential flame graph.", [this](size_t choice) {
                       as_graph = choice == kSvg;
                       if (choice != kSvg) request.format = static_cast<analyzer::Format>(choice);
                   });
    options.choice("group-by", {"function", "module", "path"}, "What a row is. Default: function.",
                   [this](size_t choice) {
                       request.query.keys = {choice == 1 ? analyzer::Key::module : analyzer::Key::function};
                       request.by_path = choice == 2;
                   });
    options.choice("sort", {"self", "total"},
                   "Compare functions by their own time (default), or with their callees'.",
                   [this](size_t choice) { request.order = static_cast<analyzer::Order>(choice); });
    add_selection_options(options, paths, request.query);
    options.number("limit", "N", "Show the N largest changes; 0 for all, which is the default but in text.",
                   limit);
}

// A result that is named twice on a side would pass for two runs without any noise.
std::vector<analyzer::Parts> open_side(const Arguments& names, const Paths& paths) {
    std::vector<analyzer::Parts> side;
    std::set<std::pair<dev_t, ino_t>> seen;
    for (const std::string& name : names) {
        if (name.empty()) throw Error("a result's name is empty");
        struct stat status {};
        if (::stat(name.c_str(), &status) == 0 && !seen.emplace(status.st_dev, status.st_ino).second)
            throw Error(name + " is named twice on one side. Name each run once.");
        side.push_back(paths.open(name));
    }
    return side;
}

// Script frames on one side alone would make every function look new.
analyzer::ComparedRuns read_sides(const DiffChoices& choices) {
    Paths paths = choices.paths;
    const auto read = [&] {
        return read_runs(open_side(choices.base, paths), open_side(choices.next, paths),
                         choices.request.query);
    };
    analyzer::ComparedRuns runs = read();
    const auto has_scripts = [](const analyzer::ComparedRun& run) { return run.figures.has_script_frames; };
    const auto without = std::ranges::find_if_not(runs.all, has_scripts);
    if (without == runs.all.end() || paths.frames == analyzer::FrameView::native) return runs;
    if (paths.frames == analyzer::FrameView::script)
        throw Error(without->name + " has no script frames. Leave out --frames, to compare native ones.");
    if (std::ranges::none_of(runs.all, has_scripts)) return runs;
    const std::string note = without->name + " has no script frames, so native frames are compared.";
    paths.frames = analyzer::FrameView::native;
    runs = read();
    runs.notes.emplace_back(note);
    return runs;
}

int compare_sides(const DiffChoices& choices) {
    const analyzer::ComparedRuns runs = read_sides(choices);
    require_comparable(runs);
    const analyzer::Comparison comparison = compare(runs);
    analyzer::Output output(choices.paths.output);
    if (choices.as_graph) {
        write_diff_graph(runs, comparison, output);
        output.finish();
    } else {
        render(diff_report(runs, comparison, choices.request), choices.request.format, output);
    }
    return static_cast<int>(judge(comparison, choices.request.fail_above));
}

int run_diff(const Operands& given, DiffChoices& choices) {
    if (choices.limit != UINT64_MAX) choices.request.limit = choices.limit;
    const Arguments& operands = given.words;
    if (operands.size() == 2 && choices.base.empty() && choices.next.empty()) {
        choices.base = {operands[0]};
        choices.next = {operands[1]};
    } else if (!operands.empty() || choices.base.empty() || choices.next.empty()) {
        throw Error(
            "name two results, as in 'sepia diff r000hs r001hs', or several a side with --base R... --new "
            "R...");
    }
    try {
        return compare_sides(choices);
    } catch (const Error& error) {
        throw Error(error.what(), analyzer::kExitUndecided);
    }
}

}  // namespace

Command diff_command() {
    return {.name = "diff",
            .purpose = "Say what got slower or faster between results",
            .help = diff_help(),
            .run = run_diff,
            .respell = with_sides_repeated};
}

}  // namespace sepia::cli
