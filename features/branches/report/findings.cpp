#include "features/branches/report/findings.h"

#include <fmt/format.h>

#include <map>

#include "analyzer/branch_records/stored_records.h"
#include "analyzer/query/own_code.h"
#include "analyzer/query/totals.h"
#include "analyzer/render/numbers.h"
#include "features/branches/report/sites.h"

namespace sepia::analyzer::branch_records {
namespace {

constexpr uint64_t kLeastRecords = 200;
// Of all records. A miss costs about as much as three taken branches with their blocks.
constexpr double kLeastPercentMissed = 1;
constexpr double kLeastPercentOfCalls = 5;
constexpr double kLeastPercentToOneTarget = 95;

std::optional<Finding> misprediction_at(const Site& site, const Sites& sites) {
    const auto [known, wrong] = site.predictions;
    if (wrong < kLeastRecords || percent_of(wrong, sites.count) < kLeastPercentMissed) return std::nullopt;
    return Finding{
        .kind = "mispredicted-branch",
        .evidence =
            fmt::format("A branch was mispredicted {} of the {} times that it was seen taken. That is {} of "
                        "all mispredictions.",
                        format_percent(percent_of(wrong, known)), format_count(known),
                        format_percent(percent_of(wrong, sites.predictions.wrong))),
        .action = site.is_indirect()
                      ? "Group the work by its kind, so that the same target comes many times in a row."
                      : "Sort or group the data so that the outcome repeats, or compute the result without a "
                        "branch, with arithmetic, a table or a conditional move."};
}

std::optional<Finding> single_target_at(const Site& site, const Sites& sites, const Sums& sums) {
    const Branch& usual = sums.branches[site.branches.front()];
    const Place& target = sums.places[usual.to];
    if (site.kind != SiteKind::indirect_call || site.count < kLeastRecords ||
        percent_of(site.count, sites.count) < kLeastPercentOfCalls ||
        percent_of(usual.count, site.count) < kLeastPercentToOneTarget ||
        target.module != sums.places[site.place].module)
        return std::nullopt;
    return Finding{
        .kind = "single-target-call",
        .evidence =
            fmt::format("An indirect call goes to {} {} of the time, and is {} of all taken branches.",
                        sums.hosts[target.host].name, format_percent(percent_of(usual.count, site.count)),
                        format_percent(percent_of(site.count, sites.count))),
        .action =
            "Call it directly so that it can be inlined, as with 'final' or a template, or let clang do so "
            "with the profile of 'sepia export autofdo'."};
}

// The CPU time in each function's machine code; none where the first event measures something else.
std::map<FunctionKey, double> seconds_by_host(const Parts& parts, const Query& selection) {
    const Profile profile = run_query(parts, {.keys = {Key::function},
                                              .filters = selection.filters,
                                              .time = selection.time,
                                              .inlined = false,
                                              .callers = Callers::none});
    std::map<FunctionKey, double> seconds;
    const Series& series = profile.series.front();
    if (series.unit != Unit::nanoseconds) return seconds;
    for (const FrameTotal& row : frame_totals(profile, series)) {
        if (const uint32_t function = profile.frames[row.frame].function; function != kNone)
            seconds[function_key(profile, function)] += to_seconds(row.self.weight);
    }
    return seconds;
}

}  // namespace

std::vector<Finding> find_costly_branches(const Parts& parts, const Query& query) {
    std::vector<Finding> findings;
    if (!has_records(parts)) return findings;
    const Sums sums = add_up(parts, query);
    const Sites sites = find_sites(sums, {});
    const OwnCode own(parts.charging().own, false);
    std::optional<std::map<FunctionKey, double>> seconds;
    for (const Site& site : sites.all) {
        const Place& place = sums.places[site.place];
        for (std::optional<Finding> found :
             {misprediction_at(site, sites), single_target_at(site, sites, sums)}) {
            if (!found || own.is_system(sums.modules[place.module].row, nullptr, "")) continue;
            if (!seconds) seconds = seconds_by_host(parts, query);
            if (const auto time = seconds->find(sums.hosts[place.host].key); time != seconds->end()) {
                found->seconds = time->second;
                found->evidence +=
                    fmt::format(" The time is that of all of {}.", sums.hosts[place.host].name);
            }
            found->function = place.function;
            found->source_line = source_line_of(place);
            findings.push_back(std::move(*found));
        }
    }
    return findings;
}

}  // namespace sepia::analyzer::branch_records
