// -collect and -collect-with, as `sepia collect`.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <filesystem>

#include "cli/commands/commands.h"
#include "cli/commands/entries.h"
#include "cli/vtune/actions.h"
#include "cli/vtune/paths.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/pmu/catalog.h"
#include "common/text/split.h"

namespace sepia::cli::vtune {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

constexpr Pair kOlderAnalyses[] = {
    {"basic-hotspots", "hotspots"},
    {"advanced-hotspots", "hotspots"},
    {"general-exploration", "uarch-exploration"},
    {"concurrency", "threading"},
    {"locksandwaits", "threading"},
};

// Knobs with the value that asks for what Sepia does anyway.
constexpr Pair kHarmlessKnobs[] = {
    {"enable-characterization-insights", "false"},
    {"enable-user-tasks", "true"},
    {"stack-type", "software"},
    {"sampling-and-waits", "sw"},
    {"sampling-and-waits", "hw"},
    {"pmu-collection-mode", "detailed"},
    {"collect-frontend-bound", "true"},
    {"collect-bad-speculation", "true"},
    {"collect-memory-bound", "true"},
    {"collect-core-bound", "true"},
    {"collect-retiring", "true"},
    {"collect-memory-bandwidth", "false"},
    {"dram-bandwidth-limits", "false"},
    {"analyze-mem-objects", "false"},
    {"analyze-openmp", "false"},
    {"enable-context-switches", "false"},
    {"cpu-samples-mode", "stack"},
};

// VTune's names for the fixed counters, which not every table of events has.
constexpr Pair kFixedEvents[] = {
    {"cpu_clk_unhalted.thread", "cycles"},      {"cpu_clk_unhalted.core", "cycles"},
    {"cpu_clk_unhalted.ref_tsc", "ref-cycles"}, {"cpu_clk_unhalted.ref", "ref-cycles"},
    {"inst_retired.any", "instructions"},
};

std::string renamed(std::span<const Pair> names, std::string_view typed) {
    for (const auto& [theirs, ours] : names) {
        if (theirs == text::lower_case(typed)) return std::string(ours);
    }
    return std::string(typed);
}

collector::Analysis choose_analysis(const Invocation& invocation) {
    std::string name = renamed(kOlderAnalyses, invocation.last("collect").value_or(""));
    if (const auto collector = invocation.last("collect-with"))
        name = choose("collector", *collector, {"runsa", "runss"}) == 0 ? "events" : "hotspots";
    std::vector<std::string> names;
    for (const collector::Analysis& analysis : analysis_entries()) {
        if (text::lower_case(name) == analysis.name) return analysis;
        names.emplace_back(analysis.name);
    }
    throw Error(
        fmt::format("the analysis '{}' is not supported. Sepia has: {}", name, text::join(names, ", ")));
}

// NAME:sa=N:usr=yes:os=no, with any other modifier left to Sepia's syntax.
std::string translate_event(std::string_view typed) {
    const std::string_view name = text::trim(text::take_until(typed, ':'));
    std::string event = renamed(kFixedEvents, name);
    if (event != name && typed.find("name=") == std::string_view::npos)
        event += fmt::format(":name={}", name);
    while (!typed.empty()) {
        const std::string_view modifier = text::take_until(typed, ':');
        std::string_view value = modifier;
        const std::string key = text::lower_case(text::take_until(value, '='));
        if (key == "sa") {
            event += fmt::format(":period={}", value);
        } else if (key == "usr" || key == "os") {
            const bool is_on = value.empty() || value == "1" || plain_value(value) == "true";
            event += is_on == (key == "usr") ? ":u" : ":k";
        } else if (key != "sample") {
            event += fmt::format(":{}", modifier);
        }
    }
    return event;
}

std::string frequency_for(std::string_view interval) {
    const double milliseconds = text::parse_real(interval).value_or(0);
    if (milliseconds < 0.01 || milliseconds > 1000) {
        throw Error(fmt::format("the knob sampling-interval takes milliseconds from 0.01 to 1000, not '{}'",
                                interval));
    }
    return std::to_string(std::lround(1000 / milliseconds));
}

void add_knob(std::string_view typed, Arguments& arguments) {
    std::string_view value = typed;
    const std::string name = text::lower_case(text::trim(text::take_until(value, '=')));
    const std::string plain = plain_value(value);
    if (plain.empty()) throw Error(fmt::format("-knob takes NAME=VALUE, not '{}'", typed));
    if (name == "sampling-mode") {
        if (choose("sampling-mode", plain, {"sw", "hw"}) == 1 && !pmu::Catalog().has_pmu())
            warn("sampling-mode=hw: this machine offers no hardware events, so a clock takes the samples.");
    } else if (name == "sampling-interval") {
        arguments.push_back("--frequency=" + frequency_for(plain));
    } else if (name == "enable-stack-collection") {
        arguments.emplace_back(choose(name + " value", plain, {"true", "false"}) == 0 ? "--stacks=full"
                                                                                      : "--stacks=none");
    } else if (name == "enable-call-counts" || name == "enable-trip-counts") {
        if (choose(name + " value", plain, {"true", "false"}) == 0 &&
            std::ranges::count(arguments, "--call-counts") == 0)
            arguments.emplace_back("--call-counts");
    } else if (name == "stack-size") {
        if (plain != "0" && plain != "unlimited") arguments.push_back("--stack-size=" + plain);
    } else if (name == "mem-object-size-min-thres") {
        warn(
            "the knob mem-object-size-min-thres has no effect: blocks of any size are sampled, by "
            "--sample-bytes.");
    } else if (name == "event-config") {
        for (const std::string_view event : text::split(value, ','))
            arguments.push_back("--event=" + translate_event(event));
    } else if (std::count(std::begin(kHarmlessKnobs), std::end(kHarmlessKnobs), Pair(name, plain)) == 0) {
        throw Error(
            fmt::format("the knob {} is not supported. Sepia has sampling-mode, sampling-interval, "
                        "enable-stack-collection, enable-call-counts, stack-size and event-config.",
                        typed));
    }
}

// The kernel keeps only 15 characters of a name, so the program's file counts too.
std::string pid_named(const std::string& name) {
    std::vector<std::string> pids;
    for (const uint32_t pid : os::all_processes()) {
        std::error_code failure;
        const auto program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), failure);
        const bool matches = os::read_file(fmt::format("/proc/{}/comm", pid)) == name + "\n" ||
                             (!failure && (program == name || program.filename() == name));
        const auto status = matches ? os::status_of(pid) : std::nullopt;
        if (status && !status->has_ended && pid != static_cast<uint32_t>(::getpid()))
            pids.push_back(std::to_string(pid));
    }
    if (pids.empty()) throw Error(fmt::format("-target-process: no process is named '{}'", name));
    if (pids.size() > 1) {
        throw Error(fmt::format("several processes are named '{}'. Choose among them with -target-pid {}",
                                name, text::join(pids, ",")));
    }
    return pids.front();
}

void add_scope(const Invocation& invocation, Arguments& arguments) {
    invocation.forward("target-pid", "pid", arguments);
    for (const std::string& name : invocation.all("target-process"))
        arguments.push_back("--pid=" + pid_named(name));
    const bool has_target =
        !invocation.target.empty() || invocation.last("target-pid") || invocation.last("target-process");
    const auto duration = invocation.last("duration");
    if (invocation.is_on("analyze-system") || (!has_target && duration && invocation.own_options.empty()))
        arguments.emplace_back("--system-wide");
    const bool is_timed = duration && plain_value(*duration) != "unlimited";
    if (is_timed) arguments.push_back("--duration=" + *duration);
    if (invocation.is_on("start-paused")) arguments.emplace_back("--start-paused");
    invocation.forward("resume-after", "resume-after", arguments);
    invocation.forward("data-limit", "data-limit", arguments);
    // VTune ends the command with the collection, except where the data reached its limit.
    if (!invocation.target.empty() && (is_timed || invocation.last("data-limit").value_or("0") == "0"))
        arguments.emplace_back("--end-command");
}

// Sepia's own failures, and a command that could not be run, are not the target's to hide.
int exit_status(const Invocation& invocation, int status) {
    if (invocation.is_on("return-app-exitcode") || (status >= kExitFailure && status <= 127)) return status;
    if (status != 0 && status != 128 + SIGTERM)
        warn(fmt::format("the command's exit status was {}. -return-app-exitcode passes that on.", status));
    return 0;
}

}  // namespace

int collect(const Invocation& invocation) {
    const collector::Analysis analysis = choose_analysis(invocation);
    Arguments arguments{analysis.name};
    for (const std::string& knob : invocation.all("knob")) {
        if (knob == "event-config=?") return events_command()({});
        add_knob(knob, arguments);
    }
    const auto is_event = [](const std::string& word) { return word.starts_with("--event="); };
    if (invocation.last("collect-with") && analysis.takes_events &&
        std::none_of(arguments.begin(), arguments.end(), is_event))
        add_knob("event-config=CPU_CLK_UNHALTED.THREAD,INST_RETIRED.ANY", arguments);
    add_scope(invocation, arguments);
    if (invocation.is_on("quiet") || invocation.last("summary") == "false") arguments.emplace_back("-q");
    if (plain_value(invocation.last("inline-mode").value_or("on")) != "true")
        warn("-inline-mode has no effect on a collection: give it to -report.");

    const auto working_directory = invocation.last("app-working-dir");
    const auto from_here = [&](const std::string& path) {
        return working_directory ? std::filesystem::absolute(path).string() : path;
    };
    const std::string result = new_result(invocation, analysis.suffix);
    if (!result.empty()) arguments.insert(arguments.end(), {"-r", from_here(result)});
    for (const std::string& directory : search_directories(invocation, "search-dir"))
        arguments.push_back("--search-dir=" + from_here(directory));
    arguments.insert(arguments.end(), invocation.own_options.begin(), invocation.own_options.end());
    if (!invocation.target.empty()) {
        const std::string& program = invocation.target.front();
        const bool is_here = program.find('/') != std::string::npos && os::exists(program);
        arguments.insert(arguments.end(), {"--", is_here ? from_here(program) : program});
        arguments.insert(arguments.end(), invocation.target.begin() + 1, invocation.target.end());
    }
    if (working_directory && ::chdir(working_directory->c_str()) != 0)
        throw_errno("cannot enter -app-working-dir " + *working_directory);
    invocation.explain("collect", arguments);
    return exit_status(invocation, collect_command()(arguments));
}

}  // namespace sepia::cli::vtune
