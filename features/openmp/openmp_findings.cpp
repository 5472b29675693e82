// What `report advice` says of an OpenMP program.
#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "features/openmp/openmp_report.h"
#include "features/openmp/openmp_totals.h"

namespace sepia::analyzer::openmp {
namespace {

// A fault must cost this much of the run, and of its own region.
constexpr double kLeastSeconds = 0.05;
constexpr double kLeastOfRun = 0.03;
constexpr double kLeastOfRegion = 0.1;
constexpr double kLeastSerial = 0.25;
constexpr double kShortRegion = 100e-6;

bool is_lock(result::OpenMpKind kind) {
    return kind >= result::OpenMpKind::critical;
}

}  // namespace

std::vector<Finding> find_faults(const Parts& parts, const Query& query) {
    const Totals totals = read_totals(parts, query);
    const RankTotal all = totals.all_ranks();
    std::vector<Finding> findings;
    if (all.threads < 2) return findings;
    const double run = all.serial + all.parallel;
    // `seconds` are added over threads.
    const auto matters = [&](double seconds) {
        return seconds >= kLeastSeconds && seconds >= kLeastOfRun * run * all.threads;
    };
    for (const RegionTotal& region : totals.regions) {
        const Place& place = region.place;
        if (matters(region.gain * region.threads) && region.gain >= kLeastOfRegion * region.elapsed) {
            findings.push_back(
                {"openmp-imbalance",
                 fmt::format(
                     "The {} threads of this region wait for the slowest for {} of its {}. Even work would "
                     "save {}.",
                     region.threads, format_percent(region.imbalance_percent()),
                     format_seconds(region.elapsed), format_seconds(region.gain)),
                 place.function, place.source_line(), region.gain * region.threads,
                 "Use schedule(dynamic) or schedule(guided), or divide the work by its cost. With more "
                 "threads "
                 "than free CPUs, use fewer."});
        }
        if (!region.is_unfinished && matters(region.overhead()) &&
            region.overhead() >= kLeastOfRegion * region.team_time &&
            region.elapsed < kShortRegion * region.instances) {
            findings.push_back(
                {"openmp-short-regions",
                 fmt::format(
                     "This region ran {:.0f} times, for {:.1f} microseconds each. Starting and ending it "
                     "took {} of that.",
                     region.instances, 1e6 * region.elapsed / region.instances,
                     format_percent(100 * region.overhead() / region.team_time)),
                 place.function, place.source_line(), region.overhead(),
                 "Make a loop further out parallel, merge neighbouring regions, or add an if clause for "
                 "small "
                 "sizes."});
        }
    }
    for (const WaitTotal& wait : totals.waits) {
        if (!is_lock(wait.kind) || !matters(wait.seconds) || wait.seconds < kLeastOfRegion * all.parallel)
            continue;
        findings.push_back(
            {"openmp-contention",
             fmt::format("Threads waited {} at this '{}', in {:.0f} calls.", format_seconds(wait.seconds),
                         name_of(wait.kind), wait.calls),
             wait.place.function, wait.place.source_line(), wait.seconds,
             "Do less while holding it, or let each thread keep its own result and use a reduction."});
    }
    // A rank's serial time has its MPI calls, on which `report mpi` has more to say.
    if (!parts.has_ranks() && matters(all.serial) && all.serial >= kLeastSerial * run &&
        all.parallel >= kLeastOfRegion * run) {
        findings.push_back(
            {"openmp-serial",
             fmt::format("{} of the run, {}, is outside any parallel region, so no number of threads "
                         "can make it more than {:.1f} times as fast.",
                         format_percent(100 * all.serial / run), format_seconds(all.serial),
                         run / all.serial),
             "", "", all.serial * (all.threads - 1),
             "Find what runs between the regions on the timeline of 'sepia report html', and speed "
             "it up or share it out."});
    }
    return findings;
}

}  // namespace sepia::analyzer::openmp
