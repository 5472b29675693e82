// `sepia import`: makes a result of another tool's file.
#include <fmt/format.h>
#include <sys/resource.h>

#include "analyzer/render/characters.h"
#include "cli/commands/commands.h"
#include "cli/commands/pmu_options.h"
#include "cli/commands/scope_options.h"
#include "collector/import/perf_data/import.h"
#include "collector/import/perf_stat.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/sudo.h"
#include "common/result/directory.h"
#include "common/result/part_writer.h"
#include "common/text/shell.h"
#include "features/branches/branches.h"
#include "features/processes/processes.h"
#include "features/processor_trace/processor_trace.h"
#include "features/spin/spin.h"

namespace sepia::cli {
namespace {

namespace perf_data = collector::perf_data;

constexpr size_t kLargestCounts = size_t{256} << 20;

Help import_help() {
    return {
        "sepia import", "FILE [options]",
        "Reads a recording of 'perf record', or the output of 'perf stat -x', taken on any machine, into a\n"
        "result. FILE may be - for standard input, or the directory of 'perf record --threads'.",
        "  perf record --call-graph dwarf -- ./app\n"
        "  sepia import perf.data -r recorded\n"
        "  sepia import server.data --search-dir build --kallsyms server-kallsyms\n"
        "  perf stat -x, -o counts.csv -M TopdownL1 -- ./app\n"
        "  sepia import counts.csv --cpu-model GenuineIntel-6-97 -r counts\n"
        "  sepia report uarch -r counts"};
}

struct ImportChoices {
    std::string result;
    bool quiet = false;
    uint64_t trace_limit = collector::pt::kDefaultLimit;
    collector::StatOrigin origin;
    perf_data::ImportSettings recording{
        .sepia_version = SEPIA_VERSION,
        .ledgers = {features::branches().ledger, features::processes().ledger,
                    features::processor_trace().ledger, features::spin().ledger}};

    void declare(Options& options) {
        options.text("result-dir,r", Placeholder::directory(),
                     "The result directory. Default: the next free name, such as r000hs.", result);
        options.list(
            "search-dir", Placeholder::directory(),
            "Also look in and below DIR for the recorded programs and their debug files. Repeatable.",
            recording.search_directories);
        options.text("kallsyms", Placeholder::file(),
                     "A copy of /proc/kallsyms from the machine that recorded.", recording.kallsyms);
        add_cpu_model_option(options, "The CPU that counted, which the top-down formulas depend on.",
                             origin.cpu);
        options.choice("smt", {"off", "on"},
                       "Whether its cores ran two threads. Default: as the events suggest.",
                       [this](size_t choice) { origin.threads_per_core = choice + 1; });
        options.value("no-arguments", "", "Store no program's arguments, which may hold secrets.",
                      [this](const std::string&) { recording.stores_arguments = false; });
        options.value("trace-limit", "MIB",
                      "The most of an Intel PT trace to decode. Default: 32. 0 is no limit.",
                      [this](const std::string& typed) { trace_limit = parse_size("trace-limit", typed); });
        options.flag("quiet,q", "Print only warnings.", quiet);
    }
};

void say(const char* kind, const std::string& text) {
    os::write_all(STDERR_FILENO, fmt::format("{}{}\n", kind, analyzer::printable(text)));
}

// Leaves no result behind where `write` fails.
template <class Write>
result::NewDirectory make_result(const std::string& requested, const char* suffix, Write write) {
    result::NewDirectory directory = result::create_directory(requested, suffix);
    try {
        write(directory.part_path());
    } catch (...) {
        result::discard(directory, directory.part_path());
        throw;
    }
    if (directory.created) os::give_to_sudo_user(directory.path);
    return directory;
}

void import_counts(perf_data::Input& input, const ImportChoices& choices) {
    if (!choices.recording.search_directories.empty() || !choices.recording.kallsyms.empty()) {
        throw Error(
            input.name() +
            " is no recording of 'perf record', which --search-dir and --kallsyms are for. Leave them out.");
    }
    if (input.size().value_or(0) > kLargestCounts || input.peek(kLargestCounts + 1).size() > kLargestCounts)
        throw Error(fmt::format("cannot read {}: it is larger than 256 MiB", input.name()));
    result::Part part = collector::import_perf_stat(input.peek(kLargestCounts), choices.origin);
    part.run.sepia_version = SEPIA_VERSION;
    const auto directory = make_result(choices.result, "ev",
                                       [&part](const std::string& path) { result::write_part(path, part); });
    if (choices.quiet) return;
    say("", fmt::format("Imported {} count(s) of {} event(s) into {}. See 'sepia report hw-events' and "
                        "'sepia report uarch'.",
                        part.counts.size(), part.events.size(), directory.path));
    for (const Note& note : part.notes) say("Note: ", note.text);
    if (!choices.origin.cpu) {
        say("Note: ", fmt::format("without --cpu-model there are only generic metrics. This machine is {}.",
                                  pmu::this_cpu_model().text()));
    }
}

void import_recording(std::vector<perf_data::Input> inputs, ImportChoices choices) {
    for (const std::string& directory : choices.recording.search_directories) {
        if (!os::is_directory(directory))
            throw Error("--search-dir " + directory +
                        " is not a directory. Name the one that holds the files.");
    }
    if (const std::string& list = choices.recording.kallsyms; !list.empty() && !os::open_for_reading(list))
        throw_errno("cannot read --kallsyms " + list);
    if (choices.origin.cpu) choices.recording.cpu_model = choices.origin.cpu->text();
    choices.recording.threads_per_core = choices.origin.threads_per_core;

    perf_data::Reader reader(std::move(inputs), perf_data::Reader::kMostHeldBytes, choices.trace_limit);
    perf_data::Imported imported;
    os::Progress progress(!choices.quiet);
    const auto directory =
        make_result(choices.result, perf_data::is_of_hotspots(reader.recording()) ? "hs" : "ev",
                    [&](const std::string& path) {
                        imported = import_recording(reader, path, choices.recording, progress);
                    });
    for (const Note& note : imported.notes) {
        if (note.is_warning()) say("sepia: warning: ", note.text);
    }
    if (choices.quiet) return;
    say("", fmt::format("Imported {} sample(s) of {} event(s) into {}. See 'sepia report summary -r {}'.",
                        imported.samples, imported.events, directory.path, text::shell_word(directory.path)));
    for (const Note& note : imported.notes) {
        if (!note.is_warning()) say("Note: ", note.text);
    }
}

// Each sampled program stays open, as does each thread's file.
void raise_descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

int run_import(const Operands& operands, ImportChoices& choices) {
    if (operands.at_most(1).empty()) throw Error("name a file to import: sepia import perf.data");
    choices.origin.name = operands.words.front();

    raise_descriptor_limit();
    std::vector<perf_data::Input> inputs = perf_data::Reader::open(choices.origin.name);
    if (perf_data::is_perf_data(inputs.front())) {
        import_recording(std::move(inputs), std::move(choices));
    } else {
        import_counts(inputs.front(), choices);
    }
    return 0;
}

}  // namespace

Command import_command() {
    return {"import", "Read perf.data, or the counts of perf stat, from any machine", import_help(),
            run_import};
}

}  // namespace sepia::cli
