// The error rates of `sepia diff`, on simulated runs whose truth is known.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "analyzer/diff/comparison.h"
#include "analyzer/diff/wording.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

constexpr int kPairs = 1000;
constexpr int kFunctions = 20;
constexpr double kSamples = 10'000;

// One run with a sample in each function. Simulated ones are copies of it with other sums.
const ComparedRun& pattern() {
    static const ComparedRuns runs = [] {
        MadePart made;
        for (int function = 0; function < kFunctions; ++function)
            made.add(fmt::format("main f{}", function), 1);
        return read_runs({made.parts()}, {}, {.keys = {Key::function}});
    }();
    return runs.all.front();
}

// The first function holds half of the time. Counts are Poisson, which is noisier than a timer's.
ComparedRun simulate(std::mt19937_64& random, double first_factor, double other_factor) {
    ComparedRun run = pattern();
    run.total = {};
    bool is_first = true;
    for (SampleSum& sum : run.self) {
        if (sum.weight == 0) continue;
        const double mean = std::exchange(is_first, false) ? kSamples / 2 * first_factor
                                                           : kSamples / 2 / (kFunctions - 1) * other_factor;
        const auto samples = static_cast<double>(std::poisson_distribution<>(mean)(random));
        sum = {samples * kMillisecond, samples * kMillisecond * kMillisecond};
        run.total += sum;
    }
    run.profile.series.front().selected.samples = static_cast<uint64_t>(run.total.weight / kMillisecond);
    return run;
}

struct Trial {
    double first_factor = 1;
    double other_factor = 1;
    size_t runs_a_side = 1;
    double noise = 0;  // Of a whole run's speed, from one to the next.
    int pairs = kPairs;
};

std::map<Verdict, int> verdicts(const Trial& trial) {
    std::mt19937_64 random(1);
    std::map<Verdict, int> counts;
    for (int pair = 0; pair < trial.pairs; ++pair) {
        ComparedRuns runs{.base_runs = trial.runs_a_side};
        for (size_t run = 0; run < 2 * trial.runs_a_side; ++run) {
            const double speed = 1 + trial.noise * std::normal_distribution<>()(random);
            const bool is_new = run >= trial.runs_a_side;
            runs.all.push_back(simulate(random, speed * (is_new ? trial.first_factor : 1),
                                        speed * (is_new ? trial.other_factor : 1)));
        }
        ++counts[compare(runs).verdict];
    }
    fmt::print("Of {} pairs, {} were unchanged and {} slower.\n", trial.pairs, counts[Verdict::no_change],
               counts[Verdict::slower]);
    return counts;
}

TEST(Diff, SeldomRaisesAnAlarmWhereNothingChanged) {
    EXPECT_LE(kPairs - verdicts({})[Verdict::no_change], 70);
}

TEST(Diff, FindsATenthMoreInAFunctionThatHoldsHalf) {
    EXPECT_GE(verdicts({.first_factor = 1.1})[Verdict::slower], 900);
}

TEST(Diff, FindsATenthMoreInEverything) {
    EXPECT_GE(verdicts({1.1, 1.1})[Verdict::slower], 900);
}

TEST(Diff, WithSeveralRunsDoesNotTakeTheirNoiseForAChange) {
    EXPECT_GE(verdicts({.runs_a_side = 5, .noise = 0.05, .pairs = 200})[Verdict::no_change], 186);
    EXPECT_LT(verdicts({.noise = 0.05, .pairs = 200})[Verdict::no_change], 150);
}

TEST(Diff, FindsTheChangeThatItCallsDetectableNineTimesInTen) {
    std::mt19937_64 random(2);
    const Change total = compare({{simulate(random, 1, 1), simulate(random, 1, 1)}, 1}).total;
    const double factor = 1 + total.detectable / total.before;
    EXPECT_NEAR(verdicts({factor, factor})[Verdict::slower], 900, 50);
}

TEST(Diff, SaysThatTimeOnlyMovedWhereTheCallersTotalStayed) {
    const auto suspects_inlining = [](size_t callers_own, size_t callees) {
        MadePart before;
        before.add("main loop", 1000);
        MadePart after;
        after.add("main loop", callers_own);
        after.add("main loop step", callees);
        const ComparedRuns runs = read_runs({before.parts()}, {after.parts()}, {.keys = {Key::function}});
        return std::ranges::any_of(comparison_notes(runs, compare(runs)), [](const auto& note) {
            return note.text.starts_with("step was probably inlined into loop in the base build");
        });
    };
    EXPECT_TRUE(suspects_inlining(400, 600));
    EXPECT_FALSE(suspects_inlining(200, 200));
}

}  // namespace
}  // namespace sepia::analyzer
