#include "analyzer/diff/conditions.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"

namespace sepia::analyzer {
namespace {

using Run = const ComparedRun&;

constexpr double kShareTolerance = 0.05;

// "A in r000hs, but B in r001hs", or nothing where all agree.
std::string disagreement(const ComparedRuns& runs, const std::function<std::string(Run)>& text_of) {
    Run first = runs.all.front();
    for (Run other : runs.all) {
        if (text_of(other) != text_of(first))
            return fmt::format("{} in {}, but {} in {}", text_of(first), first.name, text_of(other),
                               other.name);
    }
    return "";
}

std::string event_name(Run run) {
    return run.series().label.empty() ? "none" : run.series().label;
}

// These analyses take whichever event gives time on the backend and CPU at hand.
bool measures_plain_time(Run run) {
    return run.series().unit == Unit::nanoseconds && run.figures.run.traits.has(result::Trait::plain_time);
}

std::string unit_name(Run run) {
    if (run.is_count) return "a count";
    const result::Event& event = run.series().event;
    if (run.series().unit == Unit::nanoseconds || run.series().unit == Unit::bytes)
        return weight_noun(run.series());
    if (run.series().unit == Unit::events) return "sampled events";
    return event.frequency != 0 ? fmt::format("samples at {} Hz", event.frequency)
                                : fmt::format("samples of period {}", event.period);
}

std::string sampled_code(Run run) {
    const result::Event& event = run.series().event;
    return event.user && event.kernel ? "user and kernel code" : event.user ? "user code" : "kernel code";
}

std::string stack_mode(Run run) {
    constexpr const char* kNames[] = {"full", "fp", "none"};
    return kNames[static_cast<size_t>(run.figures.run.stacks)];
}

std::string extent(Run run) {
    return run.figures.run.exit_status ? "until the command's exit" : "for a while";
}

std::string profiled_ranks(Run run) {
    const bool is_all =
        !run.figures.run.rank || run.figures.parts == run.figures.run.rank_count.value_or(run.figures.parts);
    return is_all ? "all" : fmt::format("{} of {}", run.figures.parts, *run.figures.run.rank_count);
}

// Of the longest run.
double collected_share(const ComparedRuns& runs, Run run) {
    const auto collected = [](Run one) {
        return one.figures.run.elapsed - std::min(one.figures.paused, one.figures.run.elapsed);
    };
    Nanoseconds longest = 1;
    for (Run other : runs.all) longest = std::max(longest, collected(other));
    return static_cast<double>(collected(run)) / longest;
}

// The share of the time for which the event had a counter.
std::optional<double> counter_share(Run run) {
    for (const CountedEvent& counted : run.figures.counted) {
        if (!run.is_count && counted.event.name == run.series().event.name && counted.enabled != 0)
            return static_cast<double>(counted.running) / counted.enabled;
    }
    return std::nullopt;
}

std::optional<double> kept_share(Run run) {
    if (run.figures.samples == 0) return std::nullopt;
    return static_cast<double>(run.figures.samples) / (run.figures.samples + run.figures.run.lost_samples);
}

void on_settings(const ComparedRuns& runs, Notes& notes) {
    const auto check = [&](const char* what, const std::function<std::string(Run)>& text_of, const char* so) {
        const std::string text = disagreement(runs, text_of);
        if (!text.empty()) notes.push_back({fmt::format("{}: {}. {}", what, text, so), Severity::warning});
    };
    const auto or_else = [](const std::string& text, const char* none) { return text.empty() ? none : text; };
    check(
        "The CPUs differ",
        [&](Run run) {
            const result::Run& row = run.figures.run;
            return fmt::format("{} ({})", or_else(row.cpu_name, "unknown"),
                               or_else(row.cpu_model, "unknown"));
        },
        "The same program takes another time on another CPU.");
    check(
        "The backends differ", [](Run run) { return run.figures.run.backend; },
        "Each has its own overhead and blind spots; name one with --backend.");
    check("The events that measured time differ", event_name, "They can disagree by a few percent.");
    check("What was sampled differs", sampled_code, "Collect both as the same user.");
    check(
        "The regions differ", [&](Run run) { return or_else(run.figures.run.regions, "the whole program"); },
        "Collect both with the same --region.");
    check("The stacks differ", stack_mode, "Call paths will not match; collect both with the same --stacks.");
    check(
        "The numbers of ranks differ",
        [](Run run) { return std::to_string(run.figures.run.rank_count.value_or(1)); },
        "The figures are sums over all ranks.");
    check(
        "The exit statuses differ",
        [](Run run) { return std::to_string(run.figures.run.exit_status.value_or(0)); },
        "A run that failed may have done less work.");
}

void on_shares(const ComparedRuns& runs, Notes& notes) {
    const auto check = [&](const char* what, std::optional<double> (*share_of)(Run), const char* so) {
        std::vector<std::pair<double, std::string>> shares;
        for (Run run : runs.all) {
            if (const auto share = share_of(run)) shares.emplace_back(std::min(*share, 1.0), run.name);
        }
        const auto [least, most] = std::minmax_element(shares.begin(), shares.end());
        if (shares.empty() || most->first - least->first <= kShareTolerance) return;
        notes.push_back(
            {fmt::format("{}: {} in {}, but {} in {}. {}", what, format_percent(100 * most->first),
                         most->second, format_percent(100 * least->first), least->second, so),
             Severity::warning});
    };
    const char* missing = "What is missing looks like a speedup; 'sepia report summary' gives the cause.";
    check(
        "The coverage of the CPU time differs", [](Run run) { return run.figures.coverage(); }, missing);
    check("The share of samples that were not lost differs", kept_share, missing);
    check("The share of the time that the event had a counter differs", counter_share, missing);
    check(
        "The share of complete stacks differs", [](Run run) { return run.figures.complete_stacks(); },
        "Callers lose the time of truncated stacks.");
    check(
        "The share of the time in functions with names differs",
        [](Run run) -> std::optional<double> {
            if (run.figures.sampled.empty() || run.figures.sampled.front().weight == 0) return std::nullopt;
            double unnamed = 0;
            for (const UnnamedCode& code : run.figures.unnamed) unnamed += code.weight;
            return 1 - unnamed / run.figures.sampled.front().weight;
        },
        "Functions cannot be matched with code that has no symbols.");
}

}  // namespace

void require_comparable(const ComparedRuns& runs) {
    const auto require = [&runs](const char* what, const std::function<std::string(Run)>& text_of,
                                 const char* fix) {
        const std::string text = disagreement(runs, text_of);
        if (!text.empty())
            throw Error(fmt::format("these results can't be compared: {} {}. {}", what, text, fix));
    };
    require(
        "the analysis is", [](Run run) { return run.figures.run.analysis; },
        "Each costs and samples differently: collect both with the same one.");
    if (!std::all_of(runs.all.begin(), runs.all.end(), measures_plain_time))
        require("the event is", event_name, "Name one that all have with --event, or collect them alike.");
    require("the figures are", unit_name, "Collect them alike, and leave out --weight samples.");
    const Query& asked = runs.all.front().profile.query;
    if (asked.time.is_everything())
        require("collection ran", extent,
                "Let both run to the end, or compare the same stretch with --time-filter.");
    if (std::none_of(asked.filters.begin(), asked.filters.end(),
                     [](const Filter& filter) { return filter.key == Key::rank; }))
        require("the profiled ranks are", profiled_ranks, "Compare the same ones with --filter rank=N.");
    for (Run run : runs.all) {
        const Query& query = run.profile.query;
        if (run.is_count && (!query.filters.empty() || !query.time.is_everything()))
            throw Error(fmt::format("{} holds counts and no samples, so it cannot be filtered.", run.name));
        // To hold nothing at the end is a finding, where allocations were seen.
        const bool has_samples =
            (run.series().unit == Unit::bytes ? run.figures.samples : run.series().unfiltered.samples) != 0;
        if (!run.is_count && !has_samples && !query.weighs_waits() && !runs.are_judged_by_elapsed()) {
            throw Error(fmt::format("too little data: {0} has no samples. See 'sepia report summary -r {0}'.",
                                    run.name));
        }
    }
}

Notes differing_conditions(const ComparedRuns& runs) {
    Notes notes = runs.notes;
    on_settings(runs, notes);
    on_shares(runs, notes);
    const auto is_partial = [&runs](Run run) {
        return (!run.figures.run.exit_status || run.figures.paused != 0) &&
               collected_share(runs, run) < 1 - kShareTolerance;
    };
    if (const auto shorter = std::find_if(runs.all.begin(), runs.all.end(), is_partial);
        shorter != runs.all.end()) {
        notes.push_back(
            {fmt::format(
                 "{} was collected for only {} as long as the longest, which looks like a speedup unless it "
                 "saw the same work.",
                 shorter->name, format_percent(100 * collected_share(runs, *shorter))),
             Severity::warning});
    }
    std::set<std::string> seen;
    for (Run run : runs.all) {
        for (const Note& note : run.profile.warnings) {
            if (seen.insert(note.text).second)
                notes.push_back({fmt::format("In {}: {}", run.name, note.text), note.severity});
        }
    }
    return notes;
}

}  // namespace sepia::analyzer
