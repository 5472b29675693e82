// `sepia top`: the browser of `sepia view`, on the recent seconds of a collection that writes no result.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "cli/commands/collect.h"
#include "cli/commands/commands.h"
#include "cli/commands/entries.h"
#include "cli/commands/query_options.h"
#include "common/os/error.h"
#include "common/pmu/cpu.h"
#include "features/terminal/live/top.h"

namespace sepia::cli {
namespace {

// None is in step with anything that runs on round numbers.
constexpr uint64_t kTopFrequency = 249;
constexpr uint64_t kLeastTopFrequency = 19;
constexpr uint64_t kSamplesASecondOfAllCpus = 2000;
// Each interval names its functions afresh, which lets go of those that no longer run.
constexpr collector::Continuous kWatching{.interval = 10 * kSecond, .cpu_budget = 1e6};

Help top_help() {
    return {
        "sepia top", "[options] [-- COMMAND...]",
        "Shows where the time of the last seconds went, live, in the browser of 'sepia view'. Without a\n"
        "command, --pid or --cgroup, it watches the whole machine. Key s saves what is shown as a result,\n"
        "Space pauses, ? lists the keys, and q quits. Quitting ends COMMAND with SIGTERM, and nothing else.",
        "  sepia top -- ./app --its-flag\n"
        "  sepia top --pid 1234\n"
        "  sudo sepia top --window 10\n"
        "  sepia top -e page-faults --cgroup nginx.service\n\n"
        "The exit status is that of a command that ended by itself; otherwise 0, or as for 'collect'."};
}

struct TopChoices {
    Options of_collect;
    BoundCollection collection;
    bool has_rate = false;
    bool has_events = false;
    uint64_t window = 2;
    std::string result;
    Paths paths;
    analyzer::Query query;
    analyzer::Ordering ordering;
    analyzer::FileSearch search;

    void declare(Options& options) {
        const auto among = [](std::set<std::string> names) {
            return [names = std::move(names)](const std::string& name) { return names.contains(name); };
        };
        collection = bind_collection(of_collect);
        options.borrow(of_collect, among({"pid", "cgroup", "system-wide"}));
        options.number("window", "S", "Show the last S seconds. Default: 2.", window, 1,
                       terminal::kHistory / kSecond);
        options.value("frequency,F", "HZ",
                      "Samples per second of CPU time. Default: 249, or less for a machine of over 8 CPUs.",
                      [this](const std::string&) { has_rate = true; });
        options.text("result-dir,r", Placeholder::directory(),
                     "Where key s saves. Default: the next free name, such as r000hs.", result);
        search.declare(options);
        options.borrow(of_collect, among({"frequency", "event", "period", "backend", "stacks", "stack-size",
                                          "runtimes", "search-dir", "region"}));
        options.value("event,e", "EVENT", "", [this](const std::string&) { has_events = true; });
        options.value("period", "N", "", [this](const std::string&) { has_rate = true; });
        Options of_reports;
        add_selection_options(of_reports, paths, query);
        options.borrow(of_reports, among({"filter", "inline", "frames", "call-stack-mode", "own"}));
        ordering.declare(options);
    }
};

// The command may have the standard input, as in: sepia top -- sort < file
os::Descriptor open_keyboard(bool has_command) {
    if (::isatty(STDOUT_FILENO) == 0) return {};
    if (::isatty(STDIN_FILENO) != 0) return os::Descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    return os::Descriptor(has_command ? ::open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1);
}

int run_top(const Operands& given, TopChoices& choices) {
    if (!given.words.empty()) throw Error("put -- before the command: sepia top -- " + given.words.front());
    collector::Request& request = *choices.collection.request;
    const bool has_command = given.target && !given.target->empty();
    request.scope.system_wide |= !has_command && !request.scope.is_given();
    const os::Descriptor keyboard = open_keyboard(has_command);
    if (!keyboard) {
        throw Error(fmt::format(
            "'sepia top' needs a terminal; over ssh, give it one with ssh -t. For a table, run 'collect "
            "hotspots "
            "{}', and then 'sepia report hotspots'.",
            has_command ? "-- COMMAND" : collector::describe_scope(request.scope) + " --duration 10"));
    }
    if (!choices.has_rate) {
        const uint64_t share =
            kSamplesASecondOfAllCpus / (request.scope.system_wide ? pmu::online_cpus().size() : 1);
        choices.of_collect.set("frequency",
                               std::to_string(std::clamp(share | 1, kLeastTopFrequency, kTopFrequency)));
    }
    choices.of_collect.set("no-arguments", "");  // No screen shows them, so no saved result should hold them.
    request.quiet = true;
    request.schedule.continuous = kWatching;

    const std::vector<collector::Analysis> analyses = analysis_entries();
    const collector::Analysis& analysis = analyses[choose(
        "analysis", choices.has_events ? "events" : "hotspots", texts_of(words_of(analyses)))];
    const auto collect = [&](const terminal::Watcher& watcher) {
        request.watcher = watcher;
        return choices.collection.run({.words = {analysis.name}, .target = given.target});
    };
    return terminal::top({.collect = collect,
                          .has_command = has_command,
                          .destination = {choices.result, analysis.suffix},
                          .keyboard = keyboard.get(),
                          .window = choices.window * kSecond,
                          .sources = {nullptr, report_entries(), choices.search},
                          .first = {.query = choices.query,
                                    .frames = choices.paths.frames.value_or(analyzer::FrameView::mixed),
                                    .charging = choices.paths.charging},
                          .order = choices.ordering.order});
}

}  // namespace

Command top_command() {
    return {.name = "top",
            .purpose = "Watch a program or the machine, live",
            .help = top_help(),
            .run = run_top,
            .takes_target = true};
}

}  // namespace sepia::cli
