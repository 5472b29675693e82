// sepia collect ANALYSIS [options] -- COMMAND...
#include <fmt/format.h>
#include <unistd.h>

#include "analyzer/render/render.h"
#include "analyzer/reports/after_collection.h"
#include "analyzer/reports/shared_options.h"
#include "cli/commands/collect.h"
#include "cli/commands/commands.h"
#include "cli/commands/entries.h"
#include "cli/commands/scope_options.h"
#include "cli/commands/source_options.h"
#include "collector/backends/choice/choice.h"
#include "collector/collection.h"
#include "collector/launch/local_ranks.h"
#include "collector/ranks.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/pmu/cpu.h"
#include "features/counting/counting.h"
#include "features/list/features.h"

namespace sepia::cli {
namespace {

constexpr uint64_t kHighestFrequency = 100'000;
constexpr uint64_t kContinuousFrequency = 49;  // Not in step with anything that runs on round numbers.
constexpr uint64_t kLargestStackCopy = 1 << 20;
constexpr uint64_t kLargestSampleBytes = 1 << 30;

Help collect_help(const Words& analyses) {
    return {"collect", "ANALYSIS [options] -- COMMAND...",
            "Runs COMMAND, with its threads and children, and stores its profile.\n\nAnalyses:" +
                listed(analyses, 18),
            "  collect hotspots -- ./app --its-flag\n"
            "  collect hotspots -F 4000 -r build-profile -- make -j8\n"
            "  collect hotspots --pid 1234 --duration 10\n"
            "  collect threading -- ./app\n"
            "  collect roofline -- ./app\n"
            "  collect memory-consumption --sample-bytes 4096 -- ./app\n"
            "  mpirun -n 64 collect hotspots -r job -- ./app\n"
            "  mpirun -n 4 collect mpi-trace -r job -- ./app\n"
            "  collect hotspots --continuous --cgroup nginx.service -r /var/lib/sepia/nginx\n"
            "  collect events -e instructions:u --period 100003 -- ./app\n"
            "  collect events -e cycles,instructions --count --repeat 5 -- ./app\n\n"
            "The exit status is the target's, or 128 + its signal; 125 where Sepia itself failed;\n"
            "126 and 127 as in a shell."};
}

void check_together(const collector::Request& request, const collector::AnalysisOptions& chosen) {
    if (!request.analysis->takes_events && (!chosen.events.empty() || chosen.period != 0 || chosen.count)) {
        throw Error(
            fmt::format("{} chooses its own events. For -e, --period and --count, use: collect events",
                        request.analysis->name));
    }
    if (chosen.period != 0 && chosen.frequency != 0) throw Error("give either --period or -F, not both");
    if (chosen.count && (chosen.period != 0 || chosen.frequency != 0)) {
        throw Error("--count takes no samples, so leave out --period and -F");
    }
    if (request.repetitions > 1 && !chosen.count) throw Error("--repeat goes with: collect events --count");
    if (request.repetitions > 1 && request.scope.is_given())
        throw Error("--repeat needs a command as the target");
    if (chosen.count && request.schedule.continuous)
        throw Error("--continuous takes samples, so leave out --count");
    if (request.embeds_sources && request.schedule.continuous)
        throw Error("--continuous reads no source lines. Afterwards, run: sepia finalize --embed-sources");
    if (!request.regions.empty() && chosen.count)
        throw Error("--region picks among samples, and --count takes none. Leave out one of the two.");
    if (!request.regions.empty() && chosen.stacks == result::StackMode::none)
        throw Error("--region looks for its function on each stack, so leave out --stacks none");
    for (const std::string& region : request.regions) {
        if (region.find_first_not_of(" \t:") == std::string::npos)
            throw Error("--region takes a function's name, such as render or 'Scene::render(int)'");
    }
    for (const std::string& directory : request.search_directories) {
        if (!os::is_directory(directory))
            throw Error(fmt::format("--search-dir {} is not a directory", directory));
    }
}

// Allocations are seen from inside the target, from its first one on.
void check_for_heap(const collector::Request& request, const collector::AnalysisOptions& chosen) {
    const char* name = request.analysis->name;
    if (!request.plan.traits.has(result::Trait::heap)) {
        if (chosen.sample_bytes != 0) throw Error("--sample-bytes goes with: collect memory-consumption");
    } else if (request.scope.is_given()) {
        throw Error(
            fmt::format("{0} preloads a library, so it cannot use --pid, --cgroup or --system-wide. Start "
                        "the program under it: collect {0} -- COMMAND",
                        name));
    } else if (request.schedule.continuous) {
        throw Error(
            fmt::format("{} matches frees with allocations over the whole run, so leave out "
                        "--continuous. Reports can read its result while it runs.",
                        name));
    } else if (chosen.frequency != 0) {
        throw Error(
            fmt::format("{} samples by bytes and not by time. In place of -F, use --sample-bytes N", name));
    }
}

struct CollectChoices {
    collector::Request request;
    collector::AnalysisOptions chosen;
    uint64_t stack_size = 0;
    bool spares_whole_cpus = false;
    bool follows_runtimes = true;
    bool omits_arguments = false;
    bool counts_calls = false;
    analyzer::Perfmon perfmon;
    std::optional<ScopeOptions> scope;

    void declare(Options& options);
};

void CollectChoices::declare(Options& options) {
    const auto backends = collector::backend_choices();
    options.text("result-dir,r", Placeholder::directory(),
                 "The result directory. Default: the next free name, such as r000hs.", request.result);
    options.number("frequency,F", "HZ",
                   "Samples per second of CPU time. Default: 1000, and 250 for mpi-trace.", chosen.frequency,
                   1, kHighestFrequency);
    options.flag("quiet,q", "No summary and no progress.", request.quiet);
    options.choice("backend", backends, "Default: auto, the first that works.",
                   [this, backends](size_t index) { request.backend = backends[index]; });
    options.choice("stacks", {"full", "fp", "none"},
                   "Default: full, which needs no frame pointers. fp follows them, and costs less.",
                   [this](size_t index) { chosen.stacks = static_cast<result::StackMode>(index); });
    options.number(
        "stack-size", "BYTES",
        "The most of a stack to copy for a sample. The perf backend stops at 64 KiB, and bpf at 1 MiB.",
        stack_size, 256, kLargestStackCopy);
    options.choice("runtimes", {"auto", "off"},
                   "Whether to follow Python, Java and Node.js into their own frames, and OpenMP into its "
                   "regions. Default: auto.",
                   [this](size_t index) { follows_runtimes = index == 0; });
    options.list("search-dir", Placeholder::directory(), "Look for debug files here too. Repeatable.",
                 request.search_directories);
    add_embed_option(options, request.embeds_sources);
    options.list("event,e", "EVENT", "An event, with :u for user or :k for kernel code alone. Repeatable.",
                 chosen.events);
    options.number("period", "N", "Take a sample every N events.", chosen.period, 1, INT64_MAX);
    options.flag("count", "Only count the events, with no samples.", chosen.count);
    options.number("repeat", "N", "With --count: run the command N times.", request.repetitions, 1, 10'000);
    perfmon.declare(options);
    options.number("depth", "N",
                   "With --perfmon-dir: the levels of the top-down tree to measure. Default: 3.",
                   chosen.depth, 1, 6);
    options.list("region", "FUNCTION",
                 "Keep only the samples that have this function on their stack. Repeatable.",
                 request.regions);
    options.number("sample-bytes", "N",
                   "For memory-consumption: the mean number of allocated bytes between samples. 1 records "
                   "everything. Default: 524288.",
                   chosen.sample_bytes, 1, kLargestSampleBytes);
    options.flag("with-kernel", "For uarch-exploration and branches: measure kernel code too.",
                 chosen.with_kernel);
    options.flag("call-counts", "Run the command a second time, and count the calls of its hot functions.",
                 counts_calls);
    options.text("ranks", "LIST", "Under an MPI launcher: profile these ranks alone, such as 0,4-7.",
                 request.ranks);
    options.flag("no-whole-cpus",
                 "Never sample whole CPUs to catch the target's short processes, as root would.",
                 spares_whole_cpus);
    options.flag("no-arguments", "Store no program's arguments, which may hold secrets: not even COMMAND's.",
                 omits_arguments);
    options.flag("all-arguments",
                 "With --system-wide or --cgroup: store the arguments of other users' processes too.",
                 request.stores_others_arguments);
    scope.emplace(options, request);
}

void print_after_collection(const std::string& result, const collector::AnalysisOptions& chosen) {
    const analyzer::Parts parts(result);
    const analyzer::Report report =
        after_collection(parts, report_entries(), {{analyzer::Perfmon::kOption, chosen.perfmon_directory}});
    analyzer::Output output(STDERR_FILENO);
    render(report, analyzer::Format::text, output);
}

int run_collect(const Operands& given, CollectChoices& choices) {
    collector::Request& request = choices.request;
    collector::AnalysisOptions& chosen = choices.chosen;
    const Arguments& operands = given.words;
    if (operands.empty()) throw Error("name an analysis. For example: collect hotspots -- ./app");
    const std::vector<collector::Analysis> analyses = analysis_entries();
    request.analysis = &analyses[choose("analysis", operands.front(), texts_of(words_of(analyses)))];
    if (given.target) {
        given.at_most(1);
        request.command = *given.target;
    } else if (operands.size() > 1) {
        // Without the separator, the command's own options would be taken for ours.
        throw Error(
            fmt::format("put -- before the command: collect {} -- {}", request.analysis->name, operands[1]));
    }
    choices.scope->check_and_apply();
    if (request.command.empty() && !request.scope.is_given()) {
        throw Error(fmt::format("name a command to profile: collect {} -- ./app", request.analysis->name));
    }
    check_together(request, chosen);
    if (choices.spares_whole_cpus && (request.scope.system_wide || !request.scope.cgroup.empty()))
        throw Error("--system-wide and --cgroup work on whole CPUs, so leave out --no-whole-cpus");
    if (choices.omits_arguments && request.stores_others_arguments)
        throw Error("give either --no-arguments or --all-arguments, not both");
    collector::take_rank(request);

    chosen.stack_copy_bytes = static_cast<uint32_t>(choices.stack_size);
    chosen.perfmon_directory = choices.perfmon.directory;
    if (request.schedule.continuous && chosen.frequency == 0 && chosen.period == 0)
        chosen.frequency = kContinuousFrequency;
    if (!request.regions.empty() && !chosen.stacks) chosen.stacks = result::StackMode::full;
    request.plan = request.analysis->plan(chosen);
    check_for_heap(request, chosen);
    choices.scope->check_for_trace();
    features::arrange_counting(request, choices.counts_calls);
    request.ledgers = features::ledgers_of(*request.analysis, features::all(), request.plan);
    request.plan.regions = request.regions;
    request.plan.follows_runtimes = choices.follows_runtimes;
    request.plan.reads_arguments = !choices.omits_arguments;
    request.plan.may_load_driver = !request.schedule.continuous;
    request.plan.may_sample_whole_cpus = !choices.spares_whole_cpus;
    if (request.rank)
        request.plan.collectors_on_host =
            collector::ranks_on_this_host(*request.rank, pmu::online_cpus().size());
    request.on_finished = [&chosen](const std::string& result, const std::vector<std::string>& warnings) {
        for (const std::string& warning : warnings)
            analyzer::print_warnings({{warning, Severity::warning}}, STDERR_FILENO);
        print_after_collection(result, chosen);
    };
    return collector::collect(request);
}

}  // namespace

BoundCollection bind_collection(Options& options) {
    const auto choices = std::make_shared<CollectChoices>();
    choices->declare(options);
    return {&choices->request, [choices](const Operands& given) { return run_collect(given, *choices); }};
}

Command collect_command() {
    const Words analyses = words_of(analysis_entries());
    return {.name = "collect",
            .purpose = "Run a program and store its profile",
            .help = collect_help(analyses),
            .run = run_collect,
            .kinds = analyses,
            .takes_target = true};
}

}  // namespace sepia::cli
