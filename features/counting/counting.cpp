#include "features/counting/counting.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <utility>

#include "analyzer/counts/counts.h"
#include "collector/launch/child.h"
#include "collector/ranks.h"
#include "common/finalize/finalize.h"
#include "common/os/files.h"
#include "common/result/feature_table.h"
#include "common/result/part_writer.h"
#include "features/counting/agreement.h"
#include "features/counting/tracing/counting_run.h"
#include "features/roofs/roofs.h"

namespace sepia::counting {
namespace {

constexpr std::string_view kRoofline = "roofline";

// Where a file is read from when the first run starts.
std::optional<off_t> position_of_input() {
    struct stat status {};
    const bool is_file =
        ::fstat(STDIN_FILENO, &status) == 0 && (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
    return is_file ? std::optional(::lseek(STDIN_FILENO, 0, SEEK_CUR)) : std::nullopt;
}

bool has_no_input() {
    struct stat status {};
    return ::fstat(STDIN_FILENO, &status) != 0 ||
           (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3));
}

void prepare_input(std::optional<off_t> position) {
    if (position) {
        ::lseek(STDIN_FILENO, *position, SEEK_SET);
    } else if (::fcntl(STDIN_FILENO, F_GETFD) == 0) {
        ::dup2(os::open_for_reading("/dev/null").get(), STDIN_FILENO);
    }
}

bool calls_mpi(const std::string& command) {
    const elf::SharedImage image = elf::open_image(collector::find_program(command));
    if (!image) return false;
    try {
        const elf::ElfFile file(image);
        return std::ranges::any_of(
            std::array{"MPI_Init", "MPI_Init_thread", "mpi_init_", "mpi_init_thread_", "mpi_init_f08_"},
            [&](const char* function) { return imports(file, function); });
    } catch (const Error&) {
        return false;
    }
}

// A script's frame stands for the native code that it is shown in place of.
std::vector<uint64_t> samples_by_location(const result::Part& part) {
    std::vector<uint64_t> samples(part.locations.size());
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> chunk) {
        for (const result::Sample& sample : chunk) ++samples[sample.leaf];
    });
    for (size_t id = samples.size(); id-- > 0;) {
        const uint32_t replaced = part.locations[id].replaced;
        if (replaced != 0 && part.is_script(id)) samples[replaced - 1] += std::exchange(samples[id], 0);
    }
    return samples;
}

void add_notes(const Outcome& outcome, const result::CountingRun& run, result::Part& part) {
    if (!outcome.failure.empty()) part.notes.push_back(warning(outcome.failure));
    // The summary of a roofline has that report, which says so itself.
    if (const std::string text = analyzer::disagreement_text(part.run, run);
        !text.empty() && part.run.analysis != kRoofline)
        part.notes.push_back(warning(text));
    for (const auto& [name, reason] : outcome.left_out)
        part.notes.emplace_back(fmt::format("The counts leave out the process {}, since {}.", name, reason));
}

void count_in_second_run(const collector::Request& request, const collector::FirstRun& first,
                         std::optional<off_t> input) {
    const auto tell = [&](std::string_view text) {
        if (!request.quiet && collector::is_first_rank(request))
            os::write_all(STDERR_FILENO, fmt::format("sepia: {}\n", text));
    };
    result::Part part = result::read_part(first.part_path);
    const std::vector<uint64_t> samples = samples_by_location(part);
    Outcome outcome{.was_interrupted = first.was_interrupted};
    CountTables tables;
    if (!first.was_interrupted) {
        const CountingPlan plan = plan_counting(part, samples, request.search_directories);
        tell("running the command again, to count");
        prepare_input(input);
        outcome = run_counted(request, first, plan);
        if (outcome.failure.empty()) tables = make_tables(plan, outcome, part);
    }
    const result::CountingRun run{judge_agreement(part, samples, outcome, tables),
                                  static_cast<uint32_t>(outcome.exit_status.value_or(0)),
                                  outcome.elapsed / kMicrosecond, outcome.user_time / kMicrosecond};
    add_notes(outcome, run, part);
    part.feature_chunks.clear();
    result::replace_rows(std::span(&run, 1), part);
    result::replace_rows<result::CountedFunction>(tables.functions, part);
    result::replace_rows<result::CountedLoop>(tables.loops, part);
    result::replace_rows<result::CountedBlock>(tables.blocks, part);
    result::replace_rows<result::CountedCall>(tables.calls, part);
    if (request.analysis->name == kRoofline && !outcome.was_interrupted) {
        const auto announce = [&] { tell("measuring this machine's roofs, which is done once"); };
        result::replace_rows<result::Roof>(features::machine_roofs(cache::Cache::of_user(), announce), part);
    }
    result::add_feature_tables(part);
    os::Progress progress(!request.quiet);
    finalize::finalize_part(part.path, request.search_directories, {},
                            progress);  // For the lines of the loops.
}

}  // namespace
}  // namespace sepia::counting

namespace sepia::features {

Feature counting() {
    return {.analysis = {{"roofline", "rl", "Calls, trips, operations and bytes of hot code; runs it twice",
                          false, collector::plan_hotspots}}};
}

void arrange_counting(collector::Request& request, bool counts_calls) {
    using namespace sepia::counting;
    if (!counts_calls && request.analysis->name != kRoofline) return;
    const char* const name = counts_calls ? "--call-counts" : request.analysis->name;
    if (request.scope.is_given() || request.schedule.continuous) {
        throw Error(
            fmt::format("{} runs a command twice, so it cannot use --pid, --cgroup, --system-wide or "
                        "--continuous. Start the program under it: collect roofline -- COMMAND",
                        name));
    }
    if (!request.ranks.empty() ||
        (request.rank && request.rank->is_certain && calls_mpi(request.command.front()))) {
        throw Error(
            fmt::format("{} runs the command twice, and a rank can start MPI only once. Put the launcher "
                        "inside, without --ranks: collect roofline -- mpirun -n 4 COMMAND",
                        name));
    }
    if (request.plan.only_counts() || request.plan.traits.has(result::Trait::heap))
        throw Error("--call-counts needs samples of where the code runs. Use it with: collect hotspots");
    const std::optional<off_t> input = position_of_input();
    request.second_run.notice =
        "the command runs twice: sampled for time, then with its hot functions counted.";
    if (!input && !has_no_input())
        request.second_run.notice += "\nsepia: its input is no file, so the second run reads /dev/null.";
    request.second_run.run = [&request, input](const collector::FirstRun& first) {
        count_in_second_run(request, first, input);
    };
}

}  // namespace sepia::features
