#include "features/gpu/gpu_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/numbers.h"
#include "features/gpu/gpu_survey.h"
#include "features/gpu/gpu_words.h"

namespace sepia::analyzer::gpu {
namespace {

using result::OffloadKind;

// A finding is about this much time at least, and about a tenth of the run.
constexpr Nanoseconds kLeastCost = 50 * kMillisecond;
// A driver takes some microseconds to launch any command.
constexpr Nanoseconds kTinyCommand = 20 * kMicrosecond;
constexpr uint64_t kManyCommands = 1000;

bool is_costly(Nanoseconds time, const GpuSurvey& survey) {
    return time >= kLeastCost && time >= survey.elapsed / 10;
}

const NamedSum& heaviest_site(const GpuSurvey& survey, OffloadKind first, OffloadKind last) {
    return *std::ranges::find_if(
        survey.sites, [&](const NamedSum& site) { return site.kind >= first && site.kind <= last; });
}

void find_unfed_device(const GpuSurvey& survey, std::vector<Finding>& findings) {
    const DeviceUse use = survey.all_devices();
    if (!use.is_whole || !is_costly(use.unfed, survey) || use.unfed < use.total() / 4) return;
    Finding finding{
        .kind = "gpu-idle",
        .evidence = fmt::format("The device had nothing queued for {}, {} of the time from its first "
                                "command to its last.",
                                brief_time(use.unfed), format_percent(percent_of(use.unfed, use.total()))),
        .seconds = to_seconds(use.unfed),
        .action =
            "Queue the next work before the host turns to other things, and wait only where a "
            "result is needed. To see what the host waits for, run 'collect threading'."};
    if (!survey.idle_work.empty() && survey.idle_work.front().time >= use.unfed / 4) {
        const IdleWork& work = survey.idle_work.front();
        finding.function = work.function;
        finding.evidence +=
            fmt::format(" The host spent {} of that in {}.", brief_time(work.time), work.function);
        finding.action =
            "Queue the next work before that function runs, so that the two overlap, or move it to the "
            "device.";
    }
    findings.push_back(std::move(finding));
}

void find_heavy_transfers(const GpuSurvey& survey, std::vector<Finding>& findings) {
    const CallSum moved = survey.sum_of(OffloadKind::to_device, OffloadKind::to_host);
    const CallSum kernels = survey.sum_of(OffloadKind::kernel);
    if (!is_costly(moved.device_time, survey) || moved.device_time < kernels.device_time ||
        kernels.timed_calls != kernels.calls || kernels.calls == 0)
        return;
    const CallSites::Site& site = heaviest_site(survey, OffloadKind::to_device, OffloadKind::to_host).site;
    findings.push_back(
        {"gpu-transfers",
         fmt::format("Moving {} between the host and the device took {}, and the kernels only {}.",
                     brief_bytes(moved.amount), brief_time(moved.device_time),
                     brief_time(kernels.device_time)),
         site.function, site.source_line, to_seconds(moved.device_time),
         "Keep the data on the device between kernels, or copy on a second queue while they run."});
}

void find_tiny_commands(const GpuSurvey& survey, std::vector<Finding>& findings) {
    for (const auto& [name, kind, sum, site, stack] : survey.commands) {
        if (sum.timed_calls < kManyCommands || sum.whole_device_time / sum.timed_calls >= kTinyCommand)
            continue;
        // A call that blocks also waits for what was queued before it.
        const Nanoseconds cost = sum.host_time - sum.wait_time;
        if (!is_costly(cost, survey)) continue;
        findings.push_back(
            {"gpu-tiny-commands",
             fmt::format("{} was queued {} times and ran for {} on average. Queueing it took {}.", name,
                         format_count(sum.calls), brief_time(sum.whole_device_time / sum.timed_calls),
                         brief_time(cost)),
             site.function, site.source_line, to_seconds(cost),
             kind == OffloadKind::kernel
                 ? "Give each launch more work, or fuse it with the kernels beside it."
                 : "Gather the data, and move it in fewer and larger pieces."});
    }
}

void find_slow_builds(const GpuSurvey& survey, std::vector<Finding>& findings) {
    const CallSum builds = survey.sum_of(OffloadKind::build);
    if (!is_costly(builds.host_time, survey) || builds.host_time < kSecond) return;
    const CallSites::Site& site = heaviest_site(survey, OffloadKind::build, OffloadKind::build).site;
    findings.push_back(
        {"gpu-build",
         fmt::format("Building OpenCL programs took {} in {}.", brief_time(builds.host_time),
                     counted(builds.calls, "call")),
         site.function, site.source_line, to_seconds(builds.host_time),
         "Build each program once, and keep its CL_PROGRAM_BINARIES for clCreateProgramWithBinary."});
}

}  // namespace

std::vector<Finding> gpu_findings(const Parts& parts, const Query& query) {
    std::vector<Finding> findings;
    if (!has_calls(parts)) return findings;
    const GpuSurvey survey = survey_calls(parts, query);
    for (const auto find : {find_unfed_device, find_heavy_transfers, find_tiny_commands, find_slow_builds})
        find(survey, findings);
    return findings;
}

}  // namespace sepia::analyzer::gpu
