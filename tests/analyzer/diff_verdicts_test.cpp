// What `sepia diff` says of runs whose every figure is made up.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analyzer/diff/conditions.h"
#include "analyzer/diff/diff_report.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

using Side = std::vector<Parts>;

MadePart finished_run(const std::map<std::string, size_t>& stacks, Nanoseconds elapsed = kSecond) {
    MadePart made;
    for (const auto& [stack, samples] : stacks) made.add(stack, samples);
    made.part.run.elapsed = elapsed;
    made.part.run.exit_status = 0;
    made.part.run.user_time = made.next.microseconds * kMicrosecond;
    made.part.run.system_time = 0;
    return made;
}

// Five runs, each with a second of work.
Side runs_that_take(Nanoseconds elapsed, bool records_waits) {
    Side side;
    for (Nanoseconds run = 0; run < 5; ++run) {
        MadePart made = finished_run({{"main work", 1000}}, elapsed + run * 50 * kMillisecond);
        if (records_waits)
            made.part.events.push_back({.name = "blocked", .state = result::ThreadState::blocked});
        side.push_back(made.parts());
    }
    return side;
}

std::string diff_output(const Side& before, const Side& after, DiffRequest request) {
    request.query.keys = {Key::function};
    const ComparedRuns runs = read_runs(before, after, request.query);
    require_comparable(runs);
    const Comparison comparison = compare(runs);
    Output output(Screen{});
    render(diff_report(runs, comparison, request), request.format, output);
    return output.text();
}

nlohmann::json diff_json(const Side& before, const Side& after, Query query = {}) {
    DiffRequest request;
    request.fail_above = 5;
    request.query = std::move(query);
    request.format = Format::json;
    return nlohmann::json::parse(diff_output(before, after, request));
}

nlohmann::json diff_row(const nlohmann::json& report, const std::string& function) {
    for (const auto& row : report.at("rows")) {
        if (row.at("function") == function) return row;
    }
    return {};
}

TEST(DiffVerdicts, ThreadingIsJudgedByElapsedTime) {
    const Side quick = runs_that_take(6 * kSecond, true);
    const Side slow = runs_that_take(10 * kSecond, true);
    const auto report = diff_json(quick, slow);
    EXPECT_EQ(report["outcome"], "regression");
    EXPECT_EQ(report["judged_by"], "elapsed");
    EXPECT_EQ(report["base_elapsed_seconds"], 6.1);
    EXPECT_EQ(report["new_elapsed_seconds"], 10.1);
    EXPECT_EQ(report["base_seconds"], 1);
    EXPECT_EQ(report["new_seconds"], 1);
    EXPECT_EQ(diff_json(slow, quick)["verdict"], "faster");
    EXPECT_EQ(diff_json(slow, slow)["outcome"], "pass");
}

TEST(DiffVerdicts, AWeightOrAFilterIsJudgedByItsOwnFigure) {
    for (const Query& query :
         {Query{.is_weight_given = true}, Query{.filters = {parse_filter("function=work")}}}) {
        const auto report =
            diff_json(runs_that_take(6 * kSecond, true), runs_that_take(10 * kSecond, true), query);
        EXPECT_EQ(report["judged_by"], "total");
        EXPECT_EQ(report["outcome"], "pass");
    }
}

TEST(DiffVerdicts, ACpuProfileThatTookLongerByWaitingGetsAWarning) {
    const Side quick = runs_that_take(6 * kSecond, false);
    const Side slow = runs_that_take(10 * kSecond, false);
    EXPECT_EQ(diff_json(quick, slow)["outcome"], "pass");
    EXPECT_PRED2(contains, diff_json(quick, slow)["warnings"].dump(), "elapsed time changed by +65.6%");
    EXPECT_EQ(diff_json(quick, quick)["warnings"].dump(), "[]");
    EXPECT_PRED2(contains, diff_output(quick, slow, {}), "6.100 s to 10.100 s");
}

TEST(DiffVerdicts, OneRunASideFailsOnlyBeyondWhatMachinesDo) {
    const auto outcome = [](size_t samples, const result::Event* event = nullptr) {
        std::vector<Side> sides;
        for (const size_t count : {size_t{10'000}, samples}) {
            MadePart made = finished_run({{"main work", count}});
            if (event != nullptr) made.part.events = {*event};
            sides.push_back({made.parts()});
        }
        return diff_json(sides[0], sides[1])["outcome"].get<std::string>();
    };
    EXPECT_EQ(outcome(10'000), "pass");
    EXPECT_EQ(outcome(12'000), "undecided");
    EXPECT_EQ(outcome(15'000), "regression");
    const result::Event cycles{.name = "cycles", .period = 1000};
    const result::Event instructions{.name = "instructions:u", .period = 1000};
    EXPECT_EQ(outcome(12'000, &cycles), "undecided");
    EXPECT_EQ(outcome(12'000, &instructions), "regression");
}

TEST(DiffVerdicts, AFunctionsTotalStandsBesideItsOwnTime) {
    const Side before = {finished_run({{"main f", 200}, {"main f g", 2800}}).parts()};
    const Side after = {finished_run({{"main f", 420}}).parts()};
    const auto row = diff_row(diff_json(before, after), "f");
    EXPECT_NEAR(row.at("change_percent").get<double>(), 110, 1e-6);
    EXPECT_NEAR(row.at("total_change_percent").get<double>(), -86, 1e-6);
    const std::string text = diff_output(before, after, {});
    const size_t start = text.find("+110.0%");
    EXPECT_PRED2(contains, text.substr(start, text.find('\n', start) - start), "-86.0%");
}

TEST(DiffVerdicts, AFunctionThatLeftEveryRunIsGoneHoweverItsTimeVaried) {
    const auto verdict = [](const std::vector<size_t>& base, const std::vector<size_t>& next) {
        std::vector<Side> sides(2);
        for (size_t side = 0; side < 2; ++side) {
            for (const size_t samples : side == 0 ? base : next)
                sides[side].push_back(finished_run({{"main work", 5000}, {"main f", samples}}).parts());
        }
        return diff_row(diff_json(sides[0], sides[1]), "f").at("verdict").get<std::string>();
    };
    const std::vector<size_t> varied = {150, 200, 300, 400, 450};
    const std::vector<size_t> none(5);
    EXPECT_EQ(verdict(varied, none), "gone");
    EXPECT_EQ(verdict(none, varied), "new");
    EXPECT_EQ(verdict(varied, {2, 3, 2, 4, 3}), "faster");
    EXPECT_EQ(verdict({0, 900, 0, 600, 0}, none), "unchanged");
    EXPECT_EQ(verdict({1, 1, 1, 1, 1}, none), "unchanged");
}

}  // namespace
}  // namespace sepia::analyzer
