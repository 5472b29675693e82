// `sepia import`: makes a result of another tool's file.
#include <fmt/core.h>

#include <cerrno>

#include "analyzer/render/characters.h"
#include "cli/commands.h"
#include "cli/pmu_options.h"
#include "collector/import/perf_stat.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/result/directory.h"
#include "common/result/part_writer.h"

namespace sepia::cli {
namespace {

constexpr size_t kLargestFile = size_t{256} << 20;

Help help() {
    return {"sepia import", "FILE [options]",
            "Reads the output of 'perf stat -x', taken on any machine, into a result. FILE may be - for\n"
            "standard input.",
            "  perf stat -x, -o counts.csv -M TopdownL1 -- ./app\n"
            "  sepia import counts.csv --cpu-model GenuineIntel-6-97 -r counts\n"
            "  sepia report uarch -r counts"};
}

std::string read_input(const std::string& path) {
    auto text = os::read_file(path == "-" ? "/dev/stdin" : path, kLargestFile);
    if (!text) {
        throw Error(fmt::format("cannot read {}: {}", path,
                                errno == EFBIG ? "it is larger than 256 MiB" : errno_text(errno)));
    }
    return std::move(*text);
}

}  // namespace

int run_import(const Arguments& arguments) {
    std::string requested;
    collector::StatOrigin origin;
    Options options(help());
    options.text("result-dir,r", "DIR", "The result directory. Default: the next free name, such as r000ev.",
                 requested);
    add_cpu_model_option(options, "The CPU that counted, which the top-down formulas depend on.", origin.cpu);
    options.choice("smt", {"off", "on"}, "Whether its cores ran two threads. Default: as the events suggest.",
                   [&](size_t choice) { origin.threads_per_core = choice + 1; });
    if (!options.parse(arguments)) return 0;
    if (options.operands(1).empty()) throw Error("name a file to import: sepia import counts.csv");
    origin.name = options.operands().front();

    result::Part part = collector::import_perf_stat(read_input(origin.name), origin);
    part.run.sepia_version = SEPIA_VERSION;
    const result::NewDirectory directory = result::create_directory(requested, "ev");
    try {
        result::write_part(directory.part_path(), part);
    } catch (const Error&) {
        result::discard(directory, directory.part_path());
        throw;
    }
    std::string message = fmt::format(
        "Imported {} count(s) of {} event(s) into {}. See 'sepia report hw-events' and "
        "'sepia report uarch'.\n",
        part.counts.size(), part.events.size(), directory.path);
    for (const result::Note& note : part.notes)
        message += fmt::format("Note: {}\n", analyzer::printable(note.text));
    if (!origin.cpu) {
        message +=
            fmt::format("Note: without --cpu-model there are only generic metrics. This machine is {}.\n",
                        pmu::this_cpu_model().text());
    }
    os::write_all(STDERR_FILENO, message);
    return 0;
}

}  // namespace sepia::cli
