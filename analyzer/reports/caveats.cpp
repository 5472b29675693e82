#include "analyzer/reports/caveats.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/numbers.h"
#include "analyzer/reports/import_fixes.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kSamplesToRank = 200;
constexpr double kPercentThatMatters = 1;
constexpr double kCoverageTolerance = 0.1;
// Starting and ending any program costs a few milliseconds that no sample can see.
constexpr Nanoseconds kTimeThatMatters = 20 * kMillisecond;
constexpr size_t kMostModules = 4;

void on_waiting(const RunFigures& figures, Notes& notes) {
    const auto used = figures.cpu_time();
    if (figures.waits || (!figures.sampled.empty() && figures.sampled.front().event.period == 1)) return;
    const Nanoseconds watched = figures.run.elapsed - std::min(figures.paused, figures.run.elapsed);
    if (!used || watched < 10 * kTimeThatMatters || 2 * *used >= watched) return;
    notes.push_back(
        {fmt::format("The target mostly waited: it ran for {} of {}.{}{}", format_duration(*used),
                     format_duration(watched), cause_of_waiting(figures.starvation, watched - *used),
                     figures.sampled.empty()
                         ? ""
                         : " Only running code is sampled, so time spent sleeping, on locks, on I/O or "
                           "in line for a CPU is not in this profile. 'collect threading' shows it."),
         Severity::warning});
}

// `collect threading` has the runnable time itself, but cannot see this cause of it.
void on_throttling(const RunFigures& figures, Notes& notes) {
    const Nanoseconds throttled = figures.starvation.throttled.value_or(0);
    if (!figures.waits ||
        std::min(throttled, figures.waits->runnable) < std::max(figures.run.elapsed / 4, kTimeThatMatters))
        return;
    notes.push_back(warning("Much of the runnable time is due to a limit." + throttling_text(throttled)));
}

void on_switching(const RunFigures& figures, Notes& notes) {
    const Nanoseconds used = figures.cpu_time().value_or(0);
    if (!figures.waits || figures.waits->is_polled ||
        used < figures.waits->running + std::max(kTimeThatMatters, used / 10))
        return;
    notes.push_back(
        {fmt::format(
             "The kernel charged {} more CPU time than the threads' running time. That went mostly to the "
             "context switches themselves, and here counts as runnable or blocked.",
             format_duration(used - figures.waits->running)),
         Severity::warning});
}

std::string few_samples_fix(const RunFigures& figures) {
    const result::Run& run = figures.run;
    if (figures.paused > run.elapsed / 10 * 9)
        return "The collection was mostly paused: resume it with --resume-after, or 'sepia control resume'.";
    if (is_imported(run)) return "Record for longer, or raise perf's -F.";
    const bool has_period = !figures.sampled.empty() && figures.sampled.front().event.frequency == 0 &&
                            !figures.sampled.front().event.measures_cpu_time;
    const char* denser = run.traits.has(result::Trait::fixed_rate) ? ""
                         : has_period                              ? ", or lower --period"
                                                                   : ", or raise -F";
    if (!run.exit_status) return fmt::format("Collect for longer and while the target is busy{}.", denser);
    // A result does not say what outlived the command, but one that only starts a daemon hardly runs.
    if (run.exit_status == 0 && figures.cpu_time().value_or(kSecond) < 2 * kTimeThatMatters) {
        return "The command hardly ran, and the collection ended with it. If it starts a daemon, keep that "
               "in the foreground, or attach to it with --pid; if not, give it more work.";
    }
    return fmt::format("Give the program more work{}.", denser);
}

void on_sample_count(const RunFigures& figures, Notes& notes) {
    if (figures.sampled.empty() && !figures.counted.empty()) return;
    const uint64_t samples = figures.sampled.empty() ? 0 : figures.sampled.front().samples;
    if (samples >= kSamplesToRank) return;
    if (figures.waits && 10 * figures.waits->running < figures.run.elapsed)
        return;  // The waits are the profile.
    if (!figures.sampled.empty() && figures.sampled.front().event.period == 1 &&
        figures.run.left_out_samples == 0) {
        // Each one is a sample, so even a few are no matter of chance.
        if (samples == 0) {
            notes.push_back(
                {fmt::format("{} never happened while collecting.{}", figures.sampled.front().event.name,
                             figures.samples == 0 ? "" : " Choose another event with --event NAME."),
                 Severity::warning});
        }
        return;
    }
    const std::string fix = few_samples_fix(figures);
    if (samples == 0 && figures.run.left_out_samples != 0) {
        notes.push_back(
            {figures.run.regions.empty() ? "Every sample fell in a pause." : "No sample fell in the region.",
             Severity::warning});
        return;
    }
    if (samples == 0) {
        notes.push_back(
            {fmt::format("No samples {}. {}",
                         figures.samples == 0 ? "were taken" : "of " + figures.sampled.front().event.name,
                         fix),
             Severity::warning});
        return;
    }
    // The 95% interval of a share of one half.
    notes.push_back(
        {fmt::format("Too few samples to rank functions: with {}, a share can be off by {:.0f} points. {}",
                     samples, 98 / std::sqrt(samples), fix),
         Severity::warning});
}

void on_losses(const RunFigures& figures, Notes& notes) {
    const result::Run& run = figures.run;
    const double lost =
        percent_of(run.lost_samples, figures.samples + run.left_out_samples + run.lost_samples);
    bool is_told = false;
    for (const SampledEvent& row : figures.sampled) {
        const uint64_t due = figures.due(row).value_or(row.weight);
        if (due == row.weight) continue;
        is_told = true;
        notes.push_back(
            {fmt::format("The samples of {} lack {} of the {} that the kernel counted. For fewer losses use "
                         "--period N or --stacks none, or raise 'ulimit -l'; --count loses none.",
                         row.event.name, format_count(due - row.weight), format_count(due)),
             Severity::warning});
    }
    if (lost >= kPercentThatMatters && !is_told) {
        notes.push_back(
            {fmt::format("{} of the samples were lost to full buffers, so busy phases may look too "
                         "light. {}",
                         format_percent(lost),
                         is_imported(run) ? "Lower perf's -F, or raise its -m."
                                          : "Lower -F, raise 'ulimit -l', or use --stacks fp."),
             Severity::warning});
    }
    if (run.lost_records != 0) {
        notes.push_back(
            {"Records of mappings or processes were lost, so some samples may have no name or a wrong "
             "one. Lower -F, or raise 'ulimit -l'.",
             Severity::warning});
    }
    if (run.throttles != 0) {
        notes.push_back(
            {"Sampling was throttled for interrupting too often, which leaves gaps. Sample less often.",
             Severity::warning});
    }
}

void on_stacks(const RunFigures& figures, Notes& notes) {
    for (const Truncation& reason : truncations(figures)) {
        const double percent = percent_of(reason.samples, figures.user_stacks());
        if (percent < kPercentThatMatters || reason.samples < 3) break;
        notes.push_back(
            {fmt::format("{} of the stacks are truncated ({}), so their outer callers' totals are too "
                         "low. {}",
                         format_percent(percent), reason.cause, reason.fix),
             warning_if(percent >= 5)});
    }
}

std::string kernel_time_fix(const RunFigures& figures) {
    if (figures.timed_event()->event.name.ends_with(":u")) return "to sample it, leave out ':u'";
    if (!figures.run.traits.has(result::Trait::perf_events))
        return "to sample it, run as root on the perf backend or the driver";
    return "to sample it, run as root, or first run 'sudo sysctl kernel.perf_event_paranoid=1'";
}

void on_coverage(const RunFigures& figures, Notes& notes) {
    const auto coverage = figures.coverage();
    if (!coverage || std::abs(*coverage - 1) <= kCoverageTolerance) return;
    const result::Run& run = figures.run;
    const result::Event& event = figures.timed_event()->event;
    const uint64_t samples = figures.timed_event()->samples + run.left_out_samples;
    const Nanoseconds sampled = figures.timed_event()->weight + run.left_out_time;
    const Nanoseconds accounted = *figures.cpu_time();
    const Nanoseconds gap = std::max(sampled, accounted) - std::min(sampled, accounted);
    if (gap < kTimeThatMatters) return;
    if (*coverage > 1) {
        notes.push_back(
            {fmt::format("The samples stand for {}, but the kernel charged the target {}. Its accounts "
                         "leave out processes that were not waited for, and time taken by a hypervisor.",
                         format_duration(sampled), format_duration(accounted))});
        return;
    }

    std::vector<std::string> causes;
    double unexplained = gap;
    const auto explains = [&](double time) { return unexplained -= time, time >= gap / 5.0; };
    if (!event.kernel && explains(*run.system_time)) {
        causes.push_back(fmt::format("{} in the kernel was not sampled: {}.",
                                     format_duration(*run.system_time), kernel_time_fix(figures)));
    }
    if (!event.user && explains(*run.user_time)) {
        causes.push_back(fmt::format("{} in user space was not sampled.", format_duration(*run.user_time)));
    }
    const double lost = static_cast<double>(sampled) / std::max<uint64_t>(samples, 1) * run.lost_samples;
    if (explains(lost))
        causes.push_back(fmt::format("Lost samples stand for about {}.", format_seconds(lost / kSecond)));
    if (unexplained >= gap / 2.0) {
        causes.push_back(fmt::format(
            "{}{} most likely went {}.", figures.notes.empty() ? "" : "Unless a note below explains it, ",
            format_seconds(unexplained / kSecond),
            run.throttles != 0 ? "by while sampling was throttled"
            : run.traits.has(result::Trait::perf_events)
                ? "to processes or threads that ended within a sampling period or two; a "
                  "higher -F sees more of them, and root sees all"
                : "to processes or threads that ended within a sampling period or two"));
    }
    notes.push_back({fmt::format("The samples cover only {} of the CPU time. {}",
                                 format_percent(100 * *coverage), text::join(causes, " ")),
                     Severity::warning});
}

std::string symbols_fix(const RunFigures& figures, const result::Module& module) {
    switch (module.kind) {
        case result::ModuleKind::jit:
            if (!module.problem.empty())
                return fmt::format("That is generated code, and {}.", module.problem);
            return "That is generated code. " + jit_names_fix(figures.runtimes);
        case result::ModuleKind::kernel:
            return "Kernel symbols were hidden: collect as root.";
        case result::ModuleKind::unknown:
            return "Those addresses lie in no mapping that the collector saw.";
        case result::ModuleKind::vdso:
            return "That is the kernel's code for reading clocks.";
        default:
            if (!module.problem.empty()) return fmt::format("It could not be read: {}.", module.problem);
            return "To get them, install the debug package (-dbgsym, -debuginfo) or set DEBUGINFOD_URLS, and "
                   "run 'sepia finalize'; add --search-dir DIR for an unstripped copy.";
    }
}

void on_symbols(const RunFigures& figures, Notes& notes) {
    std::vector<std::pair<std::string, std::vector<std::string>>> by_fix;
    for (const auto& [module, weight] : figures.unnamed) {
        const double percent = percent_of(weight, figures.sampled.front().weight);
        if (percent < kPercentThatMatters) break;
        const std::string fix =
            import_symbols_fix(figures.run, module).value_or(symbols_fix(figures, module));
        auto same =
            std::find_if(by_fix.begin(), by_fix.end(), [&fix](auto& entry) { return entry.first == fix; });
        if (same == by_fix.end()) same = by_fix.insert(same, {fix, {}});
        same->second.push_back(fmt::format("{} ({})", module.name, format_percent(percent)));
    }
    for (auto& [fix, names] : by_fix) {
        if (names.size() > kMostModules) {
            names[kMostModules - 1] = fmt::format("and {} more", names.size() - kMostModules + 1);
            names.resize(kMostModules);
        }
        notes.push_back({fmt::format("Symbols are missing for {}. {}", text::join(names, ", "), fix)});
    }
}

}  // namespace

Notes caveats(const RunFigures& figures) {
    Notes notes;
    if (figures.run.traits.has(result::Trait::heap)) {
        on_stacks(figures, notes);
        on_symbols(figures, notes);
        // Its warnings come with every profile.
        std::ranges::remove_copy_if(figures.notes, std::back_inserter(notes), &Note::is_warning);
        return notes;
    }
    if (figures.run.traits.has(result::Trait::exact_counts)) {
        on_losses(figures, notes);
        on_symbols(figures, notes);
        append(notes, figures.notes);
        return notes;
    }
    for (const auto add : {on_waiting, on_throttling, on_switching, on_sample_count, on_losses, on_coverage,
                           on_stacks, on_symbols}) {
        add(figures, notes);
    }
    notes.insert(notes.end(), figures.notes.begin(), figures.notes.end());
    return notes;
}

}  // namespace sepia::analyzer
