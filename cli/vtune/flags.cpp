#include "cli/vtune/flags.h"

#include "cli/commands/entries.h"
#include "cli/commands/query_options.h"
#include "common/text/split.h"

namespace sepia::cli::vtune {
namespace {

constexpr Support kNoted = Support::noted;
constexpr Support kRefused = Support::refused;
constexpr uint8_t kFinalizing = kCollect | kImport | kFinalize;

using Takes = FlagValue::Kind;
constexpr FlagValue kDirectory{"DIR", Takes::directory};
constexpr FlagValue kFile{"FILE", Takes::file};

constexpr FlagValue one_of(const char* alternatives) {
    return {alternatives, Takes::alternatives};
}

constexpr Flag kFlags[] = {
    {"collect", 'c', {"ANALYSIS", Takes::analysis}, kCollect, "Run an analysis, as 'sepia collect' does."},
    {"collect-with", 0, one_of("runsa|runss"), kCollect,
     "Sample the events of the event-config knob, or CPU time."},
    {"report",
     'R',
     {"KIND", Takes::report},
     kReport,
     "Print a report. summary, hotspots, hw-events, top-down and callstacks have VTune's columns."},
    {"command", 'C', one_of("pause|resume|stop|detach|status|mark"), kCommand, "Steer a running collection."},
    {"finalize", 'I', "", kFinalize, "Add names and lines to a result."},
    {"import", 0, kFile, kImport, "Make a result of a file that perf wrote."},
    {"help", 'h', "", kAnyAction, "Show this help."},
    {"version", 'V', "", kAnyAction, "Print the version."},

    {"result-dir", 'r', kDirectory, kAnyAction,
     "The result. @@@ stands for a number and {at} for the analysis. Two results in a report give the first "
     "minus the second."},
    {"user-data-dir", 0, kDirectory, kAnyAction, "The directory that results are in."},
    {"quiet", 'q', "", kAnyAction, "No summary and no progress."},
    {"verbose", 'v', "", kAnyAction, "Print the command of Sepia that this stands for."},
    {"search-dir", 0, kDirectory, kCollect | kFinalize | kImport | kReport, "Look for debug files here too."},
    {"source-search-dir", 0, kDirectory, kCollect | kFinalize | kImport | kReport,
     "Look for sources here too."},

    {"knob", 'k', "NAME=VALUE", kCollect,
     "sampling-mode=sw|hw, sampling-interval=MS, enable-stack-collection=true|false, stack-size=BYTES, or "
     "event-config=EVENT[:sa=N],..."},
    {"target-pid", 0, "PID", kCollect, "Attach to a process."},
    {"target-process", 0, "NAME", kCollect, "Attach to the process of this name."},
    {"analyze-system", 0, "", kCollect, "Profile everything that runs."},
    {"duration", 'd', "S", kCollect, "End the collection, and a launched command, after S seconds."},
    {"start-paused", 0, "", kCollect, "Collect nothing until resumed."},
    {"resume-after", 0, "S", kCollect, "Start paused, and resume after S seconds."},
    {"data-limit", 0, "MIB", kCollect, "End the collection when the result is this large. 0 is no limit."},
    {"app-working-dir", 0, kDirectory, kCollect, "Run the command there."},
    {"return-app-exitcode", 0, "", kCollect, "Exit with the command's status, not with 0."},
    {"summary", 0, "", kCollect | kImport, "-no-summary leaves out the summary."},

    {"group-by", 0, {"KEY,...", Takes::keys}, kReport, "What tells rows apart."},
    {"filter", 0, "KEY=VALUE", kReport, "Keep the samples that match; with != drop them."},
    {"time-filter", 0, "FROM:TO", kReport, "Keep a range of seconds from the start."},
    {"format", 0, one_of("text|csv|html|json"), kReport, "Default: text."},
    {"csv-delimiter", 0, one_of("comma|tab|semicolon|colon"), kReport,
     "Or the delimiter itself. Default: tab."},
    {"report-output", 0, kFile, kReport, "Write to FILE instead of standard output."},
    {"limit", 0, "N", kReport, "Show the first N rows."},
    {"column", 0, "TEXT,...", kReport, "Show only the columns whose titles hold one of these."},
    {"sort-asc", 's', "COLUMN,...", kReport, "Order the rows by these columns, ascending."},
    {"sort-desc", 'S', "COLUMN,...", kReport, "Order the rows by these columns, descending."},
    {"show-as", 0, one_of("values|percent|samples"), kReport, "What the weights are shown as."},
    {"inline-mode", 0, one_of("on|off"), kReport | kCollect,
     "Whether inlined functions are rows of their own."},
    {"call-stack-mode", 0, one_of("all|user-only|user-plus-one"), kFinalizing | kReport,
     "Charge time in system code to its caller in your code. A result does not keep it: give it to each "
     "report."},
    {"source-object", 0, "function=NAME", kReport,
     "Show a function's source; with -group-by address or basic-block, its assembly."},

    {"auto-finalize", 0, "", kFinalizing, "a result is always finalized", kNoted, "true"},
    {"finalization-mode", 0, "MODE", kFinalizing, "a result is always finalized in full", kNoted,
     "full|fast"},
    {"discard-raw-data", 0, "", kFinalizing | kReport, "a result keeps its samples, at a few bytes each",
     kNoted, "false"},
    {"allow-multiple-runs", 0, "", kCollect, "events share the counters in one run", kNoted, "false"},
    {"target-duration-type", 0, "TYPE", kCollect, "the rate comes from -knob sampling-interval alone", kNoted,
     "veryshort|short"},
    {"mrte-mode", 0, "MODE", kCollect, "JIT code is named from perf maps, jitdump and ITT", kNoted,
     "auto|mixed"},
    {"trace-mpi", 0, "", kCollect, "the rank comes from the launcher's environment", kNoted, "true"},
    {"run-pass-thru", 0, "FLAGS", kCollect, "those flags are for VTune's own collector", kNoted},
    {"report-knob", 0, "NAME=VALUE", kReport, "reports have no knobs", kNoted, "show-issues=false"},
    {"report-width", 0, "N", kReport, "rows are printed whole", kNoted, "0"},

    {"follow-child", 0, "", kCollect, "children are always followed. Report with -filter process=NAME",
     kRefused, "true"},
    {"strategy", 0, "RULES", kCollect, "children are always followed. Report with -filter process=NAME",
     kRefused},
    {"cpu-mask", 0, "CPUS", kCollect, "every CPU is sampled. Report with -filter cpuid=N", kRefused, "all"},
    {"ring-buffer", 0, "S", kCollect, "to keep only recent data, see 'collect --continuous'", kRefused, "0"},
    {"target-system", 0, "SYSTEM", kCollect, "run Sepia on that machine, and copy the result", kRefused,
     "local"},
    {"target-install-dir", 0, kDirectory, kCollect, "run Sepia on that machine, and copy the result",
     kRefused},
    {"target-tmp-dir", 0, kDirectory, kCollect, "run Sepia on that machine, and copy the result", kRefused},
    {"custom-collector", 0, "COMMAND", kCollect, "run the other collector beside Sepia", kRefused},
    {"analyze-kvm-guest", 0, "", kCollect, "run Sepia inside the guest", kRefused, "false"},
    {"loop-mode", 0, "MODE", kReport | kCollect, "'sepia report asm' totals each loop", kRefused,
     "function-only"},
    {"cumulative-threshold-percent", 0, "N", kReport, "use -limit", kRefused, "100"},
    {"option-file", 0, kFile, kAnyAction, "give the options on the command line", kRefused},
    {"archive", 0, "", kAnyAction, "a result directory is complete as it is: copy it", kRefused},
};

Placeholder placeholder_of(const FlagValue& value) {
    Placeholder placeholder(value.placeholder);
    switch (value.kind) {
        case Takes::file:
            return Placeholder::file(value.placeholder);
        case Takes::directory:
            return Placeholder::directory(value.placeholder);
        case Takes::keys:
            return grouping_keys();
        case Takes::analysis:
            placeholder.words = words_of(analysis_entries());
            break;
        case Takes::report:
            placeholder.words = words_of(report_entries());
            break;
        case Takes::alternatives:
            for (const std::string_view word : text::split(value.placeholder, '|'))
                placeholder.words.push_back({std::string(word), ""});
            break;
        case Takes::other:
            break;
    }
    return placeholder;
}

}  // namespace

std::span<const Flag> flags() {
    return kFlags;
}

std::vector<Option> supported_options() {
    std::vector<Option> options;
    for (const Flag& flag : kFlags) {
        if (flag.support != Support::yes) continue;
        options.push_back({flag.name, std::string(flag.letter == 0 ? 0 : 1, flag.letter),
                           placeholder_of(flag.value), flag.help});
    }
    return options;
}

const char* introduction() {
    return "A script for VTune runs with sepia as the program's name:\n"
           "  sepia -collect hotspots -knob sampling-interval=0.5 -r r@@@{at} -- ./app\n"
           "  sepia -report hotspots -format csv -csv-delimiter comma -filter module=app\n\n"
           "A flag takes one dash or two, and its value after = or a space. Each word of its name may be\n"
           "shortened. Sepia's own long options may be mixed in. A flag or knob that Sepia lacks is named:\n"
           "in an error where the figures would differ, and otherwise in a warning.";
}

}  // namespace sepia::cli::vtune
