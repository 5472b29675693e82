#include "features/latency/offered.h"

#include <fmt/format.h>

#include "analyzer/query/own_line.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/views.h"
#include "common/result/waits.h"
#include "features/latency/findings.h"

namespace sepia::analyzer::latency {
namespace {

constexpr uint64_t kOccasionsWeighed = 20;
constexpr Nanoseconds kShortestAdvised = 50 * kMillisecond;
constexpr uint64_t kFewestUsualWaits = 100;
constexpr uint64_t kTimesUsual = 100;
constexpr double kLeastFilePercent = 20;

std::string line_within(const Parts& parts, Query query, const std::string& function) {
    if (function.empty()) return "";
    query.filters.push_back({Key::stack, function});
    const OwnLine line = heaviest_own_line(parts, query);
    return line.function == function ? line.source_line : "";
}

Query during(const Occasion& at, Weight weight) {
    return {.weight = weight,
            .filters = {{Key::thread, std::to_string(at.name.tid)}},
            .time = {at.time.from, std::max(at.time.to, at.time.from + 1)}};
}

// One that ran for little of its length was held up by other programs.
void on_stall(const Parts& parts, const Findings& found, std::vector<Finding>& findings) {
    if (found.stalls.empty()) return;
    const Stall& stall = found.stalls.front();
    const Nanoseconds length = (stall.at.time.to - stall.at.time.from) * kMicrosecond;
    if (std::min(length, stall.row.running_microseconds * kMicrosecond) < kShortestAdvised ||
        stall.stack.function.empty())
        return;
    // A worker that takes long tasks from a queue is meant to.
    const auto is_event_loop = [](const Site& site) {
        return site.call.find("poll") != std::string::npos || site.call.find("select") != std::string::npos;
    };
    if (std::ranges::none_of(found.sites, is_event_loop)) return;
    findings.push_back(
        {"stall",
         fmt::format("At {}, thread {} went {} without returning to its loop, mostly in {}.",
                     format_duration(stall.at.time.from * kMicrosecond), stall.at.name.name,
                     format_duration(length), stall.stack.site),
         stall.stack.function, line_within(parts, during(stall.at, Weight::cpu), stall.stack.function),
         to_seconds(length),
         "Nobody else is served meanwhile. Do that work in slices, or hand it to another thread."});
}

void on_rare_wait(const Parts& parts, Findings& found, std::vector<Finding>& findings) {
    for (const LongWait& wait : found.longest) {
        const auto site = std::ranges::find_if(found.sites, [&wait](const Site& other) {
            return !other.is_idle && other.kind == wait.cause.kind && other.call == wait.cause.call &&
                   other.stack.function == wait.stack.function;
        });
        if (wait.row.length < kShortestAdvised || wait.is_last || wait.is_stack_estimated ||
            site == found.sites.end() || site->lengths.count() < kFewestUsualWaits)
            continue;
        const Nanoseconds usual = site->lengths.percentile(50);
        if (wait.row.length < kTimesUsual * usual) continue;
        findings.push_back(
            {"long-wait",
             fmt::format("At {}, one wait in {} took {}. Half of the {} there took {:.3f} ms or less.",
                         format_duration(wait.at.time.from * kMicrosecond), wait.stack.site,
                         format_duration(wait.row.length), counted(site->lengths.count(), "wait"),
                         1000 * to_seconds(usual)),
             wait.stack.function, line_within(parts, during(wait.at, Weight::wait), wait.stack.function),
             to_seconds(wait.row.length), "See who or what held it up: sepia report latency"});
        return;
    }
}

void on_file_waits(const Parts& parts, Query query, const Findings& found, std::vector<Finding>& findings) {
    query.weight = Weight::wait;
    query.filters.push_back({Key::label, result::waits::kFile, false, result::waits::kKindKey});
    for (const Site& site : found.sites) {
        if (site.is_idle || site.kind != result::waits::kFile || site.total < kShortestAdvised ||
            percent_of(site.total, found.elapsed) < kLeastFilePercent)
            continue;
        const bool syncs = site.call.find("sync") != std::string::npos;
        findings.push_back(
            {"file-wait",
             fmt::format("Threads waited {} for files in {}, in a run of {}.", format_duration(site.total),
                         site.stack.site, format_duration(found.elapsed)),
             site.stack.function, line_within(parts, query, site.stack.function), to_seconds(site.total),
             syncs ? "Sync once for many writes, as by putting them in one transaction."
                   : "Read and write in larger pieces and in order, or ahead of need: posix_fadvise, or "
                     "a thread for I/O."});
    }
}

}  // namespace

std::vector<Finding> offered_findings(const Parts& parts, const Query& query) {
    if (!has_waits(parts)) return {};
    Findings found = survey(parts, query, kOccasionsWeighed);
    std::vector<Finding> findings;
    on_rare_wait(parts, found, findings);
    on_file_waits(parts, query, found, findings);
    if (!found.stalls.empty() && found.stalls.front().row.microseconds * kMicrosecond >= kShortestAdvised) {
        explain(parts, query, 1, found);
        on_stall(parts, found, findings);
    }
    return findings;
}

}  // namespace sepia::analyzer::latency
