#include "analyzer/diff/comparison.h"

#include <algorithm>

#include "analyzer/query/device_time.h"
#include "analyzer/query/totals.h"
#include "analyzer/query/tree_builder.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

// The chances of a false alarm, which add up to 5%.
constexpr double kTotalRisk = 0.02;
constexpr double kSelfRisk = 0.02;
constexpr double kInclusiveRisk = 0.005;
constexpr double kPathRisk = 0.005;

constexpr uint64_t kLeastSamples = 100;
constexpr double kMostly = 0.75;

// A sum for each run in each row.
class SumTable {
public:
    SumTable(size_t rows, size_t runs) : runs_(runs), cells_(rows * runs) {}

    std::span<SampleSum> operator[](size_t row) { return std::span(cells_).subspan(row * runs_, runs_); }

    void add(size_t row, std::span<const SampleSum> more) {
        for (size_t run = 0; run < runs_; ++run) cells_[row * runs_ + run] += more[run];
    }

    double weight(size_t row) const {
        double sum = 0;
        for (size_t run = 0; run < runs_; ++run) sum += cells_[row * runs_ + run].weight;
        return sum;
    }

private:
    size_t runs_;
    std::vector<SampleSum> cells_;
};

Design design_of(const ComparedRuns& runs) {
    const auto grain = [](std::span<const ComparedRun> side) {
        SampleSum sum;
        for (const ComparedRun& run : side) sum += run.total;
        return sum.weight > 0 ? sum.variance / sum.weight : 0;
    };
    // A small block that is sampled stands for the whole distance between samples.
    if (runs.series().unit == Unit::bytes) {
        const auto distance = [](const ComparedRun& run) {
            return static_cast<double>(std::max<uint64_t>(run.series().event.period, 1));
        };
        return {runs.base_runs, distance(runs.before().front()), distance(runs.after().front())};
    }
    const double before = grain(runs.before());
    const double after = grain(runs.after());
    return {runs.base_runs, before > 0 ? before : after, after > 0 ? after : before};
}

// Returns each node's own samples.
SumTable merge_trees(const ComparedRuns& runs, const Matching& matching, std::vector<Node>& nodes) {
    TreeBuilder tree(nodes);
    std::vector<std::vector<NodeId>> merged(runs.all.size());
    for (size_t run = 0; run < runs.all.size(); ++run) {
        for (const Node& node : runs.all[run].profile.nodes) {
            const NodeId parent = node.parent == kNone ? kNone : merged[run][node.parent];
            const uint32_t code = matching.code_of[run][node.frame];
            const bool repeats = parent != kNone && nodes[parent].frame == code;
            merged[run].push_back(repeats ? parent : tree.child(parent, code));
        }
    }
    SumTable self(nodes.size(), runs.all.size());
    for (size_t run = 0; run < runs.all.size(); ++run) {
        for (NodeId node = 0; node < merged[run].size(); ++node)
            self[merged[run][node]][run] += runs.all[run].self[node];
    }
    return self;
}

// By node, whether no caller is the same function. Only these count towards its total.
std::vector<bool> outermost_calls(const std::vector<Node>& nodes, size_t functions) {
    std::vector<bool> is_outermost(nodes.size());
    OutermostCalls outermost(functions);
    walk_in_preorder(nodes.size(), parents_in(nodes), [&](NodeId id, Subtree call) {
        is_outermost[id] = outermost.counts(nodes[id].frame, call);
    });
    return is_outermost;
}

// Tests the rows that have any weight as one family. The others are left without an interval.
std::vector<Change> measure_rows(SumTable& sums, const std::vector<bool>& is_tested, const Design& design,
                                 double risk) {
    std::vector<size_t> rows;
    std::vector<double> weights;
    for (size_t row = 0; row < is_tested.size(); ++row) {
        if (!is_tested[row] || sums.weight(row) == 0) continue;
        rows.push_back(row);
        weights.push_back(sums.weight(row));
    }
    const std::vector<double> risks = share_risk(weights, risk);
    std::vector<Change> changes(is_tested.size());
    for (size_t index = 0; index < rows.size(); ++index)
        changes[rows[index]] = measure_change(sums[rows[index]], design, risks[index]);
    return changes;
}

// A node that holds just the samples of its parent is the same test.
void measure_paths(SumTable& below, const Design& design, Comparison& comparison) {
    const std::vector<Node>& nodes = comparison.nodes;
    std::vector<bool> is_tested(nodes.size());
    for (NodeId id = 1; id < nodes.size(); ++id)
        is_tested[id] = below.weight(id) != below.weight(nodes[id].parent);
    comparison.paths = measure_rows(below, is_tested, design, kPathRisk);
    for (NodeId id = 0; id < nodes.size(); ++id) {
        if (!is_tested[id])
            comparison.paths[id] = id == 0 ? comparison.total : comparison.paths[nodes[id].parent];
    }
}

// It is timed, and so has no noise of sampling. A lone pair is given that of a CPU profile, as waits are.
Change measure_elapsed(const ComparedRuns& runs) {
    const double grain = runs.are_repeated() ? 1 : kMillisecond;
    std::vector<SampleSum> times;
    for (const ComparedRun& run : runs.all) {
        const auto elapsed = static_cast<double>(run.figures.run.elapsed);
        times.push_back({elapsed, elapsed * grain});
    }
    return measure_change(times, {runs.base_runs, grain, grain}, kTotalRisk);
}

// The same work takes another time, or misses the caches more, from run to run. It has as many instructions.
bool depends_on_machine(const Series& series) {
    if (series.unit == Unit::nanoseconds) return true;
    if (series.unit == Unit::bytes) return false;
    const std::string name = text::lower_case(series.event.name);
    return series.event.period != 1 && !name.starts_with("instructions") && !name.starts_with("inst_retired");
}

// `net` is of the functions that changed, together. It can show a slowdown that the rest of the program
// drowns in the total, while time that only went to another name cancels out in it.
Verdict verdict_of(const ComparedRuns& runs, const Comparison& comparison, const Change& net) {
    const Change& total = comparison.total;
    const bool has_moved =
        total.is_significant() || (net.is_significant() && net.difference() * total.difference() > 0);
    if (comparison.is_by_elapsed ? comparison.elapsed.is_significant() : has_moved)
        return comparison.judged().difference() > 0 ? Verdict::slower : Verdict::faster;
    const auto changed = [](const FunctionChange& row) {
        return row.self.is_significant() || row.total.is_significant();
    };
    if (has_moved || std::any_of(comparison.functions.begin(), comparison.functions.end(), changed) ||
        std::any_of(comparison.paths.begin(), comparison.paths.end(), std::mem_fn(&Change::is_significant))) {
        return Verdict::shifted;
    }
    if (comparison.is_by_elapsed) return Verdict::no_change;
    uint64_t samples = 0;
    for (const ComparedRun& run : runs.all) samples += run.series().selected.samples;
    const ComparedRun& first = runs.all.front();
    const bool is_exact =
        first.is_count || first.series().unit == Unit::bytes ||
        (samples > 0 && (first.profile.query.weighs_waits() || first.series().event.period == 1 ||
                         is_device_time(first.series().event)));
    const bool is_enough = std::isfinite(total.margin) && (is_exact || samples >= kLeastSamples);
    return is_enough ? Verdict::no_change : Verdict::too_little_data;
}

}  // namespace

Comparison compare(const ComparedRuns& runs) {
    const Design design = design_of(runs);
    Matching matching = match_code(runs);
    Comparison comparison;
    SumTable by_node = merge_trees(runs, matching, comparison.nodes);
    comparison.code = std::move(matching.code);
    const std::vector<Node>& nodes = comparison.nodes;
    const size_t count = comparison.code.size();

    std::vector<SampleSum> totals;
    totals.reserve(runs.all.size());
    for (const ComparedRun& run : runs.all) totals.push_back(run.total);
    comparison.total = measure_change(totals, design, kTotalRisk);
    comparison.elapsed = measure_elapsed(runs);
    comparison.is_by_elapsed = runs.are_judged_by_elapsed();
    if (!runs.are_repeated() && depends_on_machine(runs.series())) comparison.unseen_noise = kMachineNoise;

    SumTable self(count, totals.size());
    SumTable inclusive(count, totals.size());
    const std::vector<bool> is_outermost = outermost_calls(nodes, count);
    for (NodeId id = 0; id < nodes.size(); ++id) self.add(nodes[id].frame, by_node[id]);
    for (size_t id = nodes.size(); id-- > 1;) {
        by_node.add(nodes[id].parent, by_node[id]);
        if (is_outermost[id]) inclusive.add(nodes[id].frame, by_node[id]);
    }
    measure_paths(by_node, design, comparison);

    std::vector<bool> is_code;
    is_code.reserve(count);
    for (const MatchedCode& code : comparison.code) is_code.push_back(code.kind == FrameKind::code);
    const std::vector<Change> selves = measure_rows(self, is_code, design, kSelfRisk);
    const std::vector<Change> inclusives = measure_rows(inclusive, is_code, design, kInclusiveRisk);
    SumTable net(1, totals.size());
    for (uint32_t code = 0; code < count; ++code) {
        if (is_code[code]) comparison.functions.push_back({code, selves[code], inclusives[code]});
        if (selves[code].is_significant()) net.add(0, self[code]);
    }
    comparison.verdict = verdict_of(runs, comparison, measure_change(net[0], design, kTotalRisk));
    return comparison;
}

std::vector<NodeId> changed_paths(const Comparison& comparison) {
    std::vector<double> explained(comparison.nodes.size());
    std::vector<NodeId> changed;
    for (size_t id = comparison.nodes.size(); id-- > 1;) {
        const Change& change = comparison.paths[id];
        if (change.is_significant() && explained[id] / change.difference() < kMostly) changed.push_back(id);
        explained[comparison.nodes[id].parent] +=
            change.is_significant() ? change.difference() : explained[id];
    }
    return changed;
}

Outcome judge(const Comparison& comparison, std::optional<double> limit) {
    if (comparison.verdict == Verdict::too_little_data) return Outcome::undecided;
    if (!limit) return Outcome::pass;
    const Change& total = comparison.judged();
    const double allowed = *limit / 100 * total.before;
    if (comparison.verdict == Verdict::slower && total.difference() > allowed)
        return comparison.may_be_machine() ? Outcome::undecided : Outcome::regression;
    // A limit of 0 asks only whether a slowdown was found: no amount of data could rule out every one.
    const bool is_ruled_out =
        total.difference() <= allowed && total.difference() + total.margin <= 2 * allowed;
    return *limit == 0 || is_ruled_out ? Outcome::pass : Outcome::undecided;
}

}  // namespace sepia::analyzer
