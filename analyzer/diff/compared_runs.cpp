#include "analyzer/diff/compared_runs.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/device_time.h"
#include "analyzer/query/event_choice.h"
#include "analyzer/query/sample_walk.h"
#include "common/result/heap.h"

namespace sepia::analyzer {
namespace {

void take_count(ComparedRun& run) {
    Series& series = run.profile.series.front();
    for (const CountedEvent& counted : run.figures.counted) {
        if (counted.event.name != series.event.name || counted.event.core_type != series.event.core_type)
            continue;
        run.is_count = true;
        run.total.weight = counted.scaled;
        series.unit = counted.event.unit == EventUnit::nanoseconds ? Unit::nanoseconds : Unit::events;
    }
}

// What chance adds to a sample's variance, for each unit of its weight.
double grain_of(const result::Sample& row, const result::Event& event, double weight, bool is_repeated) {
    constexpr double kAlmostNone = 1e-6;  // None at all would stand for a noise that is unknown.
    if (event.period == 1) return kAlmostNone;
    if (event.heap != result::HeapRole::none && weight == static_cast<double>(row.period))
        return std::max(variance_of(row, event) / std::max(weight, 1.0), kAlmostNone);
    if (event.heap != result::HeapRole::none) return 1;  // The weight is a number of samples.
    // A wait or a kernel is timed and not sampled. With no repeated runs to show its noise, it is given that
    // of a CPU profile.
    if (is_wait(event) || is_device_time(event))
        return is_repeated ? kAlmostNone : std::min<double>(weight, kMillisecond);
    return weight;
}

ComparedRun read_run(const Parts& parts, const Query& query, bool is_repeated) {
    ComparedRun run{.name = parts.name()};
    RunMeter meter(parts);
    const result::Part* part = nullptr;
    const auto begin = [&](const result::Part& next) {
        part = &next;
        meter.add(next);
    };
    const auto add = [&](const WalkedSample& sample) {
        const auto weight = static_cast<double>(sample.weight);
        const SampleSum sum{
            weight, weight * grain_of(sample.row, part->events[sample.row.event], weight, is_repeated)};
        if (sample.node >= run.self.size()) run.self.resize(sample.node + 1);
        run.self[sample.node] += sum;
        run.total += sum;
    };
    try {
        run.profile = walk_samples(parts, query, {begin, add});
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", run.name, error.what()));
    }
    run.figures = meter.finish();
    // The others' total would pass for a speedup. Ranks can still be compared one by one.
    if (!parts.has_ranks() && !parts.left_out().empty())
        throw Error(
            fmt::format("{} can't be compared, since {}", run.name, parts.left_out().begin()->second));
    run.self.resize(run.profile.nodes.size());
    if (run.series().unfiltered.samples == 0 && !is_sampled(run.series().event)) take_count(run);
    return run;
}

}  // namespace

bool ComparedRuns::all_ran_to_exit() const {
    return std::ranges::all_of(
        all, [](const ComparedRun& run) { return run.figures.run.exit_status.has_value(); });
}

bool ComparedRuns::are_judged_by_elapsed() const {
    const Query& query = all.front().profile.query;
    // The CPU time is unknown where a range of clock time cuts the run.
    const auto is_whole = [](const ComparedRun& run) {
        return run.figures.waits && run.figures.cpu_time() && run.figures.run.regions.empty() &&
               run.figures.paused == 0;
    };
    return !query.is_weight_given && query.weight == Weight::cpu && query.event.empty() &&
           query.filters.empty() && query.time.is_everything() && all_ran_to_exit() &&
           std::ranges::all_of(all, is_whole);
}

ComparedRuns read_runs(const std::vector<Parts>& before, const std::vector<Parts>& after, Query query) {
    query.callers = Callers::merged;  // The depth of a recursion would scatter one path over many.
    ComparedRuns runs{.base_runs = before.size()};
    const bool is_repeated = before.size() + after.size() > 2;
    for (const std::vector<Parts>* side : {&before, &after}) {
        for (const Parts& parts : *side)
            runs.all.push_back(parts.despite_damage([&] { return read_run(parts, query, is_repeated); }));
    }
    return runs;
}

}  // namespace sepia::analyzer
