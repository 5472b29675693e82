#include "analyzer/diff/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/diff/conditions.h"
#include "analyzer/render/weight_words.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kMostMoves = 5;
constexpr size_t kRunsToJudgeScatter = 4;

const char* judged_noun(const Comparison& comparison) {
    return comparison.is_by_elapsed ? "elapsed time" : "total";
}

bool is_one_sided(const Change& change) {
    return change.before == 0 || change.after == 0;
}

// The function that calls `code` the most.
uint32_t chief_caller(const Comparison& comparison, uint32_t code) {
    std::map<uint32_t, double> callers;
    for (NodeId id = 1; id < comparison.nodes.size(); ++id) {
        if (comparison.nodes[id].frame != code) continue;
        callers[comparison.nodes[comparison.nodes[id].parent].frame] +=
            comparison.paths[id].before + comparison.paths[id].after;
    }
    const auto lighter = [](const auto& one, const auto& other) { return one.second < other.second; };
    return std::max_element(callers.begin(), callers.end(), lighter)->first;
}

// A function that came or went while its caller's own time made up for it, so that the caller's total stayed.
void note_inlining(const Comparison& comparison, Notes& notes) {
    std::map<uint32_t, Change> changed;
    for (const FunctionChange& row : comparison.functions) {
        const bool total_stayed = !row.total.is_significant() ||
                                  std::abs(row.total.difference()) < std::abs(row.self.difference()) / 2;
        if (row.self.is_significant() && total_stayed) changed[row.code] = row.self;
    }
    size_t noted = 0;
    for (const FunctionChange& row : comparison.functions) {
        if (!row.self.is_significant() || !is_one_sided(row.total)) continue;
        const auto caller = changed.find(chief_caller(comparison, row.code));
        if (caller == changed.end() || caller->second.difference() / row.self.difference() > -0.5) continue;
        const std::string& name = comparison.code[caller->first].label;
        notes.push_back({fmt::format(
            "{} was probably inlined into {} in the {} build alone, so its time only moved. Compare {} with "
            "--sort total, or build with -g and use --inline on.",
            comparison.code[row.code].label, name, row.total.after == 0 ? "new" : "base", name)});
        if (++noted == kMostMoves) return;
    }
}

// A function whose own time went one way, and its total the other.
void note_opposites(const Comparison& comparison, Notes& notes) {
    size_t noted = 0;
    for (const FunctionChange& row : comparison.functions) {
        if (!row.self.is_significant() || !row.total.is_significant() ||
            row.self.difference() * row.total.difference() > 0)
            continue;
        notes.push_back(
            {fmt::format("{} has {} of its own, but with its callees it changed by {}.",
                         comparison.code[row.code].label, row.self.difference() > 0 ? "more" : "less",
                         signed_percent(row.total.percent(row.total.difference())))});
        if (++noted == kMostMoves) return;
    }
}

// The verdict would otherwise pass it without a word.
void note_longer_runs(const ComparedRuns& runs, const Comparison& comparison, Notes& notes) {
    constexpr double kShareThatMatters = 0.05;
    const Change& elapsed = comparison.elapsed;
    if (runs.series().unit == Unit::bytes) return;
    if (comparison.is_by_elapsed || !runs.all_ran_to_exit() || !elapsed.is_significant() ||
        elapsed.before == 0)
        return;
    const double growth = elapsed.percent(elapsed.difference());
    const double explained =
        comparison.verdict == Verdict::slower ? comparison.total.percent(comparison.total.difference()) : 0;
    if (growth - explained <= 100 * (runs.are_repeated() ? kShareThatMatters : kMachineNoise)) return;
    notes.push_back(warning(fmt::format(
        "The elapsed time changed by {}, which the verdict does not count: it is of {} alone.{}",
        signed_percent(growth), weight_noun(runs.series()),
        runs.all.front().figures.waits
            ? ""
            : " To judge by elapsed time and see the waits, compare results of 'collect threading'.")));
}

}  // namespace

std::string signed_amount(double weight, Unit unit) {
    return (weight < 0 ? "-" : "+") + format_weight(std::abs(weight), unit);
}

std::string signed_percent(double percent) {
    return std::isfinite(percent) ? fmt::format("{:+.1f}%", percent) : "";
}

std::string change_text(const Change& change, Unit unit) {
    const double difference = change.difference();
    std::string text = fmt::format("{} to {}: {}", format_weight(change.before, unit),
                                   format_weight(change.after, unit), signed_amount(difference, unit));
    if (change.before == 0) return text;
    const auto percent = [&change](double amount) { return signed_percent(change.percent(amount)); };
    if (!std::isfinite(change.margin)) return fmt::format("{} ({})", text, percent(difference));
    return fmt::format("{} ({}, between {} and {})", text, percent(difference),
                       percent(difference - change.margin), percent(difference + change.margin));
}

std::string change_word(const Change& change, const Change& presence, Unit unit) {
    if (!change.is_significant()) return "unchanged";
    if (is_one_sided(presence)) return presence.before == 0 ? "new" : "gone";
    if (unit == Unit::bytes) return change.difference() > 0 ? "larger" : "smaller";
    return change.difference() > 0 ? "slower" : "faster";
}

std::string elapsed_text(const Comparison& comparison) {
    const Change& elapsed = comparison.elapsed;
    return elapsed.before + elapsed.after == 0 ? "" : change_text(elapsed, Unit::nanoseconds);
}

std::string verdict_text(const ComparedRuns& runs, const Comparison& comparison) {
    const bool is_time = runs.series().unit == Unit::nanoseconds;
    const bool is_memory = runs.series().unit == Unit::bytes;
    std::string evidence =
        comparison.is_by_elapsed            ? " That is by elapsed time; --weight wall shows where it went."
        : comparison.total.is_significant() ? ""
                                            : " The total alone does not show it, but the rows below do.";
    if (comparison.may_be_machine()) evidence += " Two runs of one program can differ as much.";
    switch (comparison.verdict) {
        case Verdict::too_little_data:
            return runs.all.front().is_count ? "Too little data: one count a side says nothing of its noise. "
                                               "Give several results a side."
                                             : "Too little data: there are under 100 samples. Give the "
                                               "program more work, or raise -F.";
        case Verdict::no_change:
            return "No change beyond noise.";
        case Verdict::shifted:
            return fmt::format("Some functions or call paths changed, but the {} is within noise.",
                               judged_noun(comparison));
        case Verdict::slower:
            return fmt::format("{}.{}",
                               is_time     ? "Slower"
                               : is_memory ? "More memory"
                                           : "More events",
                               evidence);
        default:
            return fmt::format("{}.{}",
                               is_time     ? "Faster"
                               : is_memory ? "Less memory"
                                           : "Fewer events",
                               evidence);
    }
}

std::string detectable_text(const ComparedRuns& runs, const Comparison& comparison) {
    const Change& total = comparison.judged();
    if (!std::isfinite(total.percent(total.detectable))) return "";
    std::string text =
        fmt::format("The smallest change that this would find 9 times in 10 is {:.1f}% of the {} ({})",
                    total.percent(total.detectable), judged_noun(comparison),
                    format_weight(total.detectable, runs.series().unit));
    const auto hottest = std::max_element(
        comparison.functions.begin(), comparison.functions.end(),
        [](const auto& one, const auto& other) { return one.self.before < other.self.before; });
    if (hottest != comparison.functions.end() &&
        std::isfinite(hottest->self.percent(hottest->self.detectable))) {
        text += fmt::format(", or {:.1f}% of {}", hottest->self.percent(hottest->self.detectable),
                            comparison.code[hottest->code].label);
    }
    return text + ".";
}

std::string outcome_text(const Comparison& comparison, double limit) {
    const Outcome outcome = judge(comparison, limit);
    if (outcome == Outcome::regression)
        return fmt::format("Failed: the {} grew by more than {:g}%.", judged_noun(comparison), limit);
    if (outcome == Outcome::pass) return fmt::format("Passed: no regression past {:g}%.", limit);
    if (comparison.verdict == Verdict::slower && comparison.may_be_machine()) {
        return fmt::format(
            "Undecided: with one run a side, a change of up to {:g}% may be the machine's. Give several a "
            "side.",
            100 * comparison.unseen_noise);
    }
    return fmt::format(
        "Undecided: too little data to show or rule out a regression past {:g}%. Give more or "
        "longer runs, or raise the limit.",
        limit);
}

Notes comparison_notes(const ComparedRuns& runs, const Comparison& comparison) {
    Notes notes = differing_conditions(runs);
    const size_t fewest = std::min(runs.before().size(), runs.after().size());
    if (!runs.are_repeated() && runs.series().unit == Unit::bytes) {
        notes.emplace_back(
            "The intervals cover sampling alone. If the program's use of memory varies from run to "
            "run, give several: sepia diff --base R... --new R...");
    } else if (!runs.are_repeated()) {
        notes.push_back(
            {"With one result a side, this can't take run-to-run noise into account: the intervals "
             "cover sampling alone. Give several: sepia diff --base R... --new R...",
             Severity::warning});
    } else if (fewest == 1) {
        notes.push_back(
            {"One side has a single result, so its run-to-run noise can't be measured, and is taken "
             "to be that of the other side.",
             Severity::warning});
    } else if (fewest < kRunsToJudgeScatter) {
        notes.push_back(
            {"So few results say little of run-to-run noise, which makes the intervals wide. Five a "
             "side narrow them a great deal."});
    }
    const auto is_pooled = [&comparison](const FunctionChange& row) {
        return comparison.code[row.code].is_pooled &&
               100 * (row.self.before + row.self.after) >= comparison.total.before + comparison.total.after;
    };
    if (std::any_of(comparison.functions.begin(), comparison.functions.end(), is_pooled)) {
        notes.push_back(
            {"Addresses do not carry over from one build to another, so the functions without a name "
             "in such a module are compared as one."});
    }
    note_longer_runs(runs, comparison, notes);
    note_opposites(comparison, notes);
    note_inlining(comparison, notes);
    return notes;
}

}  // namespace sepia::analyzer
