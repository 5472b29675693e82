#include "features/heap/heap_sites.h"

#include <map>

#include "analyzer/query/own_code.h"
#include "analyzer/query/sample_walk.h"
#include "common/containers/flat_map.h"

namespace sepia::features {
namespace {

using analyzer::kNone;
using analyzer::NodeId;
using result::HeapRole;

struct StackFigures {
    NodeId node = 0;
    result::Memory memory = result::Memory::heap;
    HeapFigures figures;
};

void add_heap_sample(const result::Sample& row, const result::Event& event, size_t step,
                     HeapFigures& figures) {
    const Estimate estimate = estimate_of(row, event);
    if (event.heap == HeapRole::peak) figures.peak += estimate;
    if (event.heap == HeapRole::live) figures.live += estimate;
    if (event.heap == HeapRole::allocated) figures.allocated += estimate;
    if (event.heap == HeapRole::freed_soon) figures.short_lived += estimate;
    if (event.heap != HeapRole::left) figures.changes[step] += static_cast<double>(heap_change(row, event));
}

// By node: its group, and the frame that is charged for it.
std::vector<std::pair<analyzer::FrameId, analyzer::FrameId>> charged_frames(
    const analyzer::Parts& parts, const analyzer::Profile& profile) {
    const std::vector<bool> is_system = system_frames(parts, profile);
    std::vector<std::pair<analyzer::FrameId, analyzer::FrameId>> charged;
    for (const auto& [parent, frame] : profile.nodes) {
        const bool is_own = profile.frames[frame].kind == analyzer::FrameKind::code && !is_system[frame];
        charged.emplace_back(parent == kNone ? frame : charged[parent].first, is_own ? frame
                                                                              : parent == kNone
                                                                                  ? kNone
                                                                                  : charged[parent].second);
    }
    // A stack with none of the user's code is charged to its innermost frame.
    for (NodeId node = 0; node < charged.size(); ++node) {
        if (charged[node].second == kNone) charged[node].second = profile.nodes[node].frame;
    }
    return charged;
}

// It rose in several steps, one of them late, and hardly fell. The first step is left out, as a program
// starts up in it, and so is a fall in the last, where it may clear up.
void judge_growth(HeapSite& site, const HeapSites& all, double step_seconds) {
    constexpr size_t kLeastRises = 3;
    constexpr size_t kLateSteps = 3;
    const auto& changes = site.figures.changes;
    const size_t end = changes.back() < 0 ? kGrowthSteps - 1 : kGrowthSteps;
    double risen = 0;
    double fallen = 0;
    size_t rises = 0;
    size_t last_rise = 0;
    for (size_t step = 1; step < end; ++step) {
        (changes[step] > 0 ? risen : fallen) += std::abs(changes[step]);
        if (changes[step] > 0) ++rises, last_rise = step;
    }
    const Estimate held{.variance = std::max(site.figures.peak.variance, site.figures.live.variance)};
    const auto margin = static_cast<double>(all.margin(held, site.memory));
    if (rises < kLeastRises || last_rise + kLateSteps < end || fallen > risen / 4 || risen - fallen <= margin)
        return;
    const double seconds = static_cast<double>(end - 1) * step_seconds;
    site.growth = (risen - fallen) / seconds;
    site.growth_margin = std::llround(margin / seconds);
}

}  // namespace

HeapFigures& HeapFigures::operator+=(const HeapFigures& more) {
    peak += more.peak;
    live += more.live;
    allocated += more.allocated;
    short_lived += more.short_lived;
    for (size_t step = 0; step < kGrowthSteps; ++step) changes[step] += more.changes[step];
    return *this;
}

HeapSites find_sites(const analyzer::Parts& parts, analyzer::Query query, uint64_t end, uint64_t distance) {
    // The lines of the standard library are told from the user's by their functions.
    if (query.keys.empty() || query.has(analyzer::Key::source_line)) add_keys("function", query);
    query.every_event = query.with_frees = true;
    query.weight = analyzer::Weight::cpu;
    query.callers = analyzer::Callers::merged;
    end = std::min(end, query.time.to);
    const uint64_t step = (end - std::min(end, query.time.from)) / kGrowthSteps + 1;

    HeapSites all{.distance = distance};
    std::vector<StackFigures> stacks;
    FlatMap<uint32_t> stack_ids;
    const result::Part* part = nullptr;
    const auto add = [&](const analyzer::WalkedSample& sample) {
        const result::Event& event = part->events[sample.row.event];
        const auto memory = static_cast<uint32_t>(memory_of(event));
        const uint32_t id = stack_ids.find_or_make(pair_key(sample.node, memory), [&] {
            stacks.push_back({sample.node, memory_of(event)});
            return stacks.size() - 1;
        });
        const uint64_t time = sample.row.microseconds;
        add_heap_sample(sample.row, event, std::min((time - query.time.from) / step, kGrowthSteps - 1),
                        stacks[id].figures);
        if (event.heap == HeapRole::peak) all.peak_microseconds[memory] = time;
    };
    all.profile = walk_samples(parts, query, {[&part](const result::Part& next) { part = &next; }, add});

    std::ranges::stable_sort(stacks, std::greater{}, [](const StackFigures& stack) {
        return std::pair(stack.figures.peak.bytes, stack.figures.allocated.bytes);
    });
    const auto charged = charged_frames(parts, all.profile);
    std::map<std::tuple<result::Memory, analyzer::FrameId, analyzer::FrameId>, size_t> site_ids;
    for (const auto& [node, memory, figures] : stacks) {
        const auto [group, frame] = charged[node];
        const auto [entry, is_new] = site_ids.try_emplace({memory, group, frame}, all.sites.size());
        if (is_new) all.sites.push_back({.memory = memory, .group = group, .frame = frame, .heaviest = node});
        all.sites[entry->second].figures += figures;
        all.totals[static_cast<size_t>(memory)] += figures;
    }
    // A range of time may hold the frees alone.
    std::erase_if(all.sites, [](const HeapSite& site) {
        return site.figures.allocated.bytes + site.figures.peak.bytes + site.figures.live.bytes == 0;
    });
    for (HeapSite& site : all.sites) judge_growth(site, all, to_seconds(step * kMicrosecond));
    return all;
}

}  // namespace sepia::features
