#include "cli/vtune/vtune.h"

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/vtune/actions.h"
#include "cli/vtune/paths.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::cli::vtune {
namespace {

// VTune's -help may be followed by an action, and then by an analysis or a report.
int print_help(const Invocation& invocation) {
    uint8_t actions = invocation.action == 0 ? kAnyAction : invocation.action;
    for (const Flag& flag : flags()) {
        if (!invocation.target.empty() && invocation.target.front() == flag.name) actions = flag.actions;
    }
    fmt::print("Usage: sepia -ACTION [options] [[--] COMMAND...]\n\n{}\n\nOptions:\n", introduction());
    for (const Flag& flag : flags()) {
        if (flag.support != Support::yes || (flag.actions & actions) == 0) continue;
        const std::string short_form = flag.letter == 0 ? "" : fmt::format("-{}, ", flag.letter);
        fmt::print("  {}\n        {}\n",
                   text::trim(fmt::format("{}-{} {}", short_form, flag.name, flag.value.placeholder)),
                   flag.help);
    }
    fmt::print("\nSee 'sepia --help' for Sepia's own commands.\n");
    return 0;
}

int call(const Invocation& invocation, const Command& command, Arguments arguments,
         const std::string& result) {
    if (!result.empty()) arguments.insert(arguments.end(), {"-r", result});
    invocation.explain(command.name, arguments);
    return command(arguments);
}

int control(const Invocation& invocation) {
    const std::string typed = text::lower_case(*invocation.last("command"));
    Arguments arguments = invocation.own_options;
    arguments.push_back(typed == "detach" ? "stop" : typed);
    return call(invocation, control_command(), arguments, existing_results(invocation).front());
}

int import(const Invocation& invocation) {
    const std::string result = new_result(invocation, "ev");
    Arguments arguments = invocation.own_options;
    arguments.push_back(*invocation.last("import"));
    const int status = call(invocation, import_command(), arguments, result);
    if (status != 0 || !invocation.last("search-dir")) return status;
    return finalize(invocation, result, true);
}

}  // namespace

int finalize(const Invocation& invocation, const std::string& result, bool quiet) {
    Arguments arguments = invocation.action == kFinalize ? invocation.own_options : Arguments();
    for (const std::string& directory : search_directories(invocation, "search-dir"))
        arguments.push_back("--search-dir=" + directory);
    if (quiet) arguments.emplace_back("-q");
    return call(invocation, finalize_command(), arguments, result);
}

int run(const Arguments& arguments) {
    const Invocation invocation = parse(arguments);
    if (invocation.is_on("help")) return print_help(invocation);
    if (invocation.is_on("version")) {
        fmt::print("sepia {}\n", SEPIA_VERSION);
        return 0;
    }
    if (invocation.action == 0) {
        throw Error(
            "name a command first, as in 'sepia report hotspots -r DIR', or one of VTune's actions: "
            "-collect, "
            "-collect-with, -report, -command, -finalize or -import");
    }
    if (invocation.last("source-search-dir") && !invocation.last("source-object"))
        warn("-source-search-dir has no effect here: sources are read by -report with -source-object.");
    if (invocation.action != kReport &&
        plain_value(invocation.last("call-stack-mode").value_or("all")) != "all")
        warn("-call-stack-mode has no effect here: a result keeps every frame. Give it to -report.");
    if (invocation.action == kCollect) return collect(invocation);
    if (!invocation.target.empty())
        throw Error(fmt::format("unexpected argument '{}'. See 'sepia -help'.", invocation.target.front()));
    if (invocation.action == kReport) return report(invocation);
    if (invocation.action == kCommand) return control(invocation);
    if (invocation.action == kImport) return import(invocation);
    return finalize(invocation, existing_results(invocation).front(), invocation.is_on("quiet"));
}

}  // namespace sepia::cli::vtune
