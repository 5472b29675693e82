#include "analyzer/reports/spin_columns.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"

namespace sepia::analyzer {
namespace {

constexpr double kLeastLostPercent = 1;

std::optional<LostTime> all_lost_time(const RankedProfile& ranked) {
    const std::vector<Series>& series = ranked.profile.series;
    if (!ranked.lost || series.empty() || series[0].unit != Unit::nanoseconds ||
        series[0].time != TimeKind::cpu)
        return std::nullopt;
    LostTime all;
    for (const LostTime& lost : *ranked.lost) all += lost;
    return all;
}

bool lost_time_matters(const RankedProfile& ranked, const std::optional<LostTime>& all) {
    return all && percent_of(all->spin + all->overhead, ranked.profile.series[0].selected.weight) >=
                      kLeastLostPercent;
}

}  // namespace

void add_spin_facts(const RankedProfile& ranked, std::vector<Fact>& facts) {
    const std::optional<LostTime> lost = all_lost_time(ranked);
    if (!lost)
        return void(
            facts.insert(facts.end(), {{"effective_seconds"}, {"spin_seconds"}, {"overhead_seconds"}}));
    const uint64_t all = ranked.profile.series[0].selected.weight;
    const uint64_t effective = all - lost->spin - lost->overhead;
    const auto share = [all](uint64_t time) { return format_percent(percent_of(time, all)); };
    facts.insert(facts.end(), {{"effective_seconds", to_seconds(effective),
                                lost_time_matters(ranked, lost) ? "CPU use" : "",
                                fmt::format("{} effective, {} spin, {} overhead", share(effective),
                                            share(lost->spin), share(lost->overhead))},
                               {"spin_seconds", to_seconds(lost->spin)},
                               {"overhead_seconds", to_seconds(lost->overhead)}});
}

std::map<std::pair<FrameId, FrameId>, LostTime> lost_time_by_row(const RankedProfile& ranked) {
    std::map<std::pair<FrameId, FrameId>, LostTime> rows;
    if (!ranked.lost || !lost_time_matters(ranked, all_lost_time(ranked))) return rows;
    const std::vector<Node>& nodes = ranked.profile.nodes;
    std::vector<FrameId> groups;
    groups.reserve(ranked.lost->size());
    for (const LostTime& lost : *ranked.lost) {
        const Node& node = nodes[groups.size()];
        groups.push_back(node.parent == kNone ? node.frame : groups[node.parent]);
        if (lost.spin + lost.overhead != 0) rows[{groups.back(), node.frame}] += lost;
    }
    return rows;
}

}  // namespace sepia::analyzer
