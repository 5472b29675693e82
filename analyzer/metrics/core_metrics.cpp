#include "analyzer/metrics/core_metrics.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/query/event_choice.h"
#include "common/os/error.h"
#include "common/pmu/core_events.h"

namespace sepia::analyzer {
namespace {

// docs/microarchitecture.md states these limits.
constexpr double kLargestErrorInPoints = 4;
constexpr double kLargestRelativeError = 0.15;
constexpr double kNegligibleError = 0.1;
constexpr double kShortShare = 0.05;
constexpr Nanoseconds kAmpleTime = 5 * kSecond;
constexpr double kLargestSum = 110;
constexpr double kSureFraction = 0.9;

std::string privilege_of(bool user, bool kernel) {
    return user == kernel ? "" : user ? "user" : "kernel";
}

std::string identity_of(const std::string& name, const pmu::CoreEvents& known) {
    try {
        return known.identity(pmu::parse_event_spec(name));
    } catch (const Error&) {
        return name;  // A label of the user's own.
    }
}

// At each turn, Linux saves and restores PERF_METRICS as 255ths of all slots so far, which rounds away the
// later phases of a program. The stand-ins that were sampled beside it have exact totals.
bool is_worn(const TalliedEvent& tallied, const result::Run& run) {
    return run.traits.has(result::Trait::top_down) && run.traits.has(result::Trait::perf_events) &&
           !is_sampled(tallied.event) && tallied.total.share < 0.99;
}

Doubt doubt_of(const pmu::Metric& metric, const MetricValue& result, const Sources& sources,
               const std::vector<Tally>& tallies) {
    const double value = result.value.value_or(0);
    const double allowed = metric.is_percentage
                               ? kLargestErrorInPoints
                               : std::max(kLargestRelativeError * std::abs(value), kNegligibleError);
    if (!(result.error <= allowed)) return Doubt::few_samples;
    for (const size_t event : sources.events) {
        if (tallies[event].has_gaps ||
            (tallies[event].share <= kShortShare && tallies[event].running < kAmpleTime))
            return Doubt::short_share;
    }
    // Deeper levels count overlapping stalls, and may pass 100.
    const double slack = 1 + 2 * result.error;
    const bool impossible =
        metric.level != 0 && (value < -slack || (metric.level <= 2 && value > 100 + slack));
    return impossible ? Doubt::impossible : Doubt::none;
}

// Level 1 divides all slots, so a sum far above 100% means that its counts do not belong together.
void doubt_excess(const pmu::Model& model, std::vector<MetricValue>& values) {
    double sum = 0;
    for (size_t index = 0; index < values.size(); ++index) {
        if (model.metrics[index].level == 1 && values[index].value)
            sum += *values[index].value - 2 * values[index].error;
    }
    for (size_t index = 0; sum > kLargestSum && index < values.size(); ++index) {
        if (model.metrics[index].level == 1 && values[index].value) values[index].doubt = Doubt::impossible;
    }
}

// Follows the largest node above its threshold, and stops where that is in doubt.
std::vector<size_t> find_bottleneck(const pmu::Model& model, const std::vector<MetricValue>& values) {
    std::vector<size_t> path;
    for (std::string parent;;) {
        std::optional<size_t> largest;
        double unaccounted = path.empty() ? 100 : values[path.back()].value.value_or(0);
        bool all_measured = true;
        for (size_t index = 0; index < values.size(); ++index) {
            const MetricValue& node = values[index];
            if (model.metrics[index].level != path.size() + 1 || model.metrics[index].parent != parent)
                continue;
            all_measured = all_measured && node.value;
            unaccounted -= node.value.value_or(0);
            if (path.empty() && node.doubt == Doubt::impossible) return path;
            if (node.above_threshold && (!largest || node.value > values[*largest].value)) largest = index;
        }
        if (!largest || values[*largest].doubt != Doubt::none || !values[*largest].surely_above_threshold)
            return path;
        // A node that was not measured might be larger still.
        if (!all_measured && path.size() < 2 && unaccounted > values[*largest].value) return path;
        path.push_back(*largest);
        parent = model.metrics[*largest].name;
    }
}

}  // namespace

CoreMetrics::CoreMetrics(const EventTable& table, std::string core_type, const std::string& perfmon_directory)
    : core_type_(std::move(core_type)) {
    const pmu::CoreEvents known(pmu::parse_cpu_model(table.run.cpu_model).value_or(pmu::CpuModel{}),
                                core_type_, perfmon_directory);
    model_ = pmu::load_model(known);
    bind_events(table, known);
    bind_constants(table, known);
}

void CoreMetrics::bind_events(const EventTable& table, const pmu::CoreEvents& known) {
    std::map<std::string, size_t> events_by_privilege{{"", 0}};
    for (const TalliedEvent& tallied : table.events) {
        const result::Event& event = tallied.event;
        const bool ours =
            event.core_type == core_type_ && !tallied.in_nanoseconds && !is_worn(tallied, table.run);
        identities_.push_back(ours ? identity_of(event.name, known) : "");
        inputs_.groups.push_back(event.group);
        if (ours && tallied.total.count) ++events_by_privilege[privilege_of(event.user, event.kernel)];
    }
    for (const auto& [privilege, count] : events_by_privilege) {
        if (count > events_by_privilege.at(privilege_)) privilege_ = privilege;
    }

    std::map<std::pair<std::string, std::string>, std::vector<size_t>> events_of;
    for (size_t index = 0; index < table.events.size(); ++index) {
        const result::Event& event = table.events[index].event;
        if (!identities_[index].empty())
            events_of[{identities_[index], privilege_of(event.user, event.kernel)}].push_back(index);
    }
    inputs_.cycles = events_of[{identity_of("cycles", known), privilege_}];
    std::vector<bool> used(table.events.size());
    for (const pmu::Symbol& symbol : model_.symbols) {
        const std::string own = privilege_of(symbol.user_only, symbol.kernel_only);
        const auto found = events_of.find({symbol.identity, own.empty() ? privilege_ : own});
        inputs_.events_of.push_back(found == events_of.end() ? std::vector<size_t>{} : found->second);
        for (const size_t event : inputs_.events_of.back()) used[event] = true;
    }
    for (size_t index = 0; index < table.events.size(); ++index) {
        const result::Event& event = table.events[index].event;
        if (!identities_[index].empty() && !used[index] &&
            privilege_of(event.user, event.kernel) != privilege_)
            ignored_.push_back(event.name);
    }
}

void CoreMetrics::bind_constants(const EventTable& table, const pmu::CoreEvents& known) {
    const auto has = [&](const char* name) {
        return std::find(identities_.begin(), identities_.end(), identity_of(name, known)) !=
               identities_.end();
    };
    unsigned threads = table.run.threads_per_core;
    // perf asks for these events only where SMT is on.
    if (threads == 0)
        threads = has("CPU_CLK_UNHALTED.THREAD_ANY") || has("CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE") ? 2 : 1;

    // Reference cycles tick with the TSC while the target runs, which perf stat -a does not ensure.
    double tsc_hertz = pmu::kNotMeasured;
    const std::string reference = identity_of("ref-cycles", known);
    for (size_t index = 0; index < table.events.size(); ++index) {
        const auto& [event, total, supported, in_nanoseconds, repetitions] = table.events[index];
        const bool is_tsc = event.pmu == "msr" && identity_of(event.name, known) == "tsc";
        const bool ticks_with_it = identities_[index] == reference &&
                                   !table.run.traits.has(result::Trait::imported) && event.user &&
                                   event.kernel;
        if ((is_tsc || ticks_with_it) && !repetitions.empty() && total.running > kMicrosecond)
            tsc_hertz = repetitions.front() * total.share / to_seconds(total.running);
    }
    inputs_.constants = {threads > 1 ? 1.0 : 0.0, static_cast<double>(threads),
                         table.selected_seconds > 0 ? table.selected_seconds : pmu::kNotMeasured, tsc_hertz};
}

bool CoreMetrics::smt_on() const {
    return inputs_.constants[static_cast<size_t>(pmu::Constant::smt_on)] != 0;
}

std::optional<double> CoreMetrics::cycles(const std::vector<Tally>& tallies) const {
    std::vector<Tally> of_groups;
    of_groups.reserve(inputs_.cycles.size());
    for (const size_t event : inputs_.cycles) of_groups.push_back(tallies[event]);
    return pooled(of_groups).count;
}

Breakdown CoreMetrics::evaluate(const std::vector<Tally>& tallies, bool whole_run) const {
    Calculation calculation(model_, inputs_, tallies);
    Breakdown breakdown{.values = std::vector<MetricValue>(model_.metrics.size())};
    std::vector<size_t> measured;
    for (size_t index = 0; index < model_.metrics.size(); ++index) {
        const pmu::Metric& metric = model_.metrics[index];
        if (!whole_run && metric.level == 0 && !metric.built_in) continue;
        MetricValue& result = breakdown.values[index];
        const double value = calculation.value(metric.symbol);
        const Sources& sources = calculation.sources(metric.symbol);
        if (std::isnan(value)) {
            for (const pmu::SymbolId input : sources.missing)
                result.missing.push_back(model_.symbols[input].name);
        } else if (!sources.events.empty()) {
            result.value = value;
            result.above_threshold = calculation.value(metric.threshold) > 0;
            breakdown.used_smt_setting =
                breakdown.used_smt_setting || sources.constants.contains(pmu::Constant::smt_on);
            measured.push_back(index);
        }
    }

    const unsigned variations = calculation.variations();
    std::vector<unsigned> times_above(model_.metrics.size());
    for (unsigned variation = 1; variation <= variations; ++variation) {
        calculation.vary(variation);
        for (const size_t index : measured) {
            MetricValue& result = breakdown.values[index];
            const pmu::Metric& metric = model_.metrics[index];
            result.error +=
                std::pow(calculation.value(metric.symbol) - result.value.value_or(0), 2) / variations;
            if (result.above_threshold && calculation.value(metric.threshold) > 0) ++times_above[index];
        }
    }
    for (const size_t index : measured) {
        MetricValue& result = breakdown.values[index];
        const pmu::Metric& metric = model_.metrics[index];
        result.error = std::sqrt(result.error);
        result.doubt = doubt_of(metric, result, calculation.sources(metric.symbol), tallies);
        result.surely_above_threshold =
            result.above_threshold && times_above[index] >= kSureFraction * variations;
    }
    doubt_excess(model_, breakdown.values);
    breakdown.bottleneck = find_bottleneck(model_, breakdown.values);
    return breakdown;
}

std::vector<std::string> core_types_in(const EventTable& table) {
    std::vector<std::string> types;
    for (const char* type : {"core", "atom", "lowpower"}) {
        if (std::any_of(table.events.begin(), table.events.end(),
                        [&](const TalliedEvent& tallied) { return tallied.event.core_type == type; })) {
            types.emplace_back(type);
        }
    }
    return types;
}

}  // namespace sepia::analyzer
