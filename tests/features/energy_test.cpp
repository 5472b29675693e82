#include "features/energy/energy.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analyzer/diff/diff_report.h"
#include "analyzer/reports/summary.h"
#include "analyzer/reports/views.h"
#include "tests/analyzer/made_part.h"
#include "tests/features/collected.h"
#include "tests/support/error_of.h"

namespace sepia::features {
namespace {

using analyzer::Parts;
using result::EnergyDomain;

// A second at each of these powers, with a tenth of it in DRAM. A negative one was not read.
result::Part drawing(const std::vector<int>& watts, const std::string& host = "a",
                     std::optional<uint32_t> rank = std::nullopt) {
    test::Collected run({energy().ledger});
    for (Nanoseconds second = 0; second < watts.size(); ++second) {
        if (watts[second] < 0) continue;
        const uint64_t microjoules = uint64_t{1'000'000} * watts[second];
        run.batch.energy.push_back(
            {second * kSecond, (second + 1) * kSecond, microjoules, EnergyDomain::package});
        run.batch.energy.push_back(
            {second * kSecond, (second + 1) * kSecond, microjoules / 10, EnergyDomain::dram});
    }
    result::Part part = analyzer::sixty_thirty_ten().part;
    part.feature_chunks = run.end_part(watts.size() * 1'000'000).feature_chunks;
    part.run.elapsed = watts.size() * kSecond;
    part.run.host = host;
    part.run.rank = rank;
    return part;
}

std::string text_of(const analyzer::Report& report, analyzer::Format format = analyzer::Format::text) {
    analyzer::Output output;
    render(report, format, output);
    return output.text();
}

nlohmann::json json_of(const analyzer::Report& report) {
    return nlohmann::json::parse(text_of(report, analyzer::Format::json));
}

analyzer::Report summary_of(std::vector<result::Part> parts) {
    return analyzer::summary_report(Parts("r", std::move(parts)), {}, {});
}

nlohmann::json energy_diff(const std::vector<std::vector<int>>& before,
                           const std::vector<std::vector<int>>& after) {
    const auto side = [](const std::vector<std::vector<int>>& runs) {
        std::vector<Parts> results;
        results.reserve(runs.size());
        for (const auto& watts : runs) results.emplace_back("r", std::vector{drawing(watts)});
        return results;
    };
    analyzer::DiffRequest request;
    request.query.keys = {analyzer::Key::function};
    const analyzer::ComparedRuns runs = read_runs(side(before), side(after), request.query);
    return json_of(diff_report(runs, compare(runs), request));
}

TEST(Energy, TheSummaryGivesJoulesAndMeanWattsAndSaysWhoseTheyAre) {
    const auto summary = json_of(summary_of({drawing({40, 100, 10})}));
    EXPECT_EQ(summary.at("energy_joules"), 150);
    EXPECT_EQ(summary.at("mean_watts"), 50);
    EXPECT_EQ(summary.at("dram_energy_joules"), 15);
    EXPECT_TRUE(summary.at("core_energy_joules").is_null());
    EXPECT_PRED2(analyzer::contains, text_of(summary_of({drawing({40, 100, 10})})), "of the whole package");
}

TEST(Energy, IsNullWhereItWasNotReadOrTheCounterStoodStill) {
    for (const int watts : {-1, 0}) {
        EXPECT_TRUE(json_of(summary_of({drawing({watts})})).at("energy_joules").is_null());
        EXPECT_FALSE(analyzer::contains(text_of(summary_of({drawing({watts})})), "Energy"));
    }
}

TEST(Energy, AGapIsNamedAndNotFilledIn) {
    const analyzer::Report summary = summary_of({drawing({40, -1, 60})});
    EXPECT_EQ(json_of(summary).at("energy_joules"), 100);
    EXPECT_EQ(json_of(summary).at("mean_watts"), 50);
    EXPECT_PRED2(analyzer::contains, text_of(summary), "in the 2.000 s that were read");
}

TEST(Energy, ADomainThatMissedReadingsIsNull) {
    analyzer::EnergySum sum;
    sum.add({}, {{0, 5'000'000, 500, EnergyDomain::package}, {0, 3'000'000, 30, EnergyDomain::dram}});
    EXPECT_TRUE(sum.total().of(EnergyDomain::package));
    EXPECT_FALSE(sum.total().of(EnergyDomain::dram));
}

TEST(Energy, HostsAddUpAndRanksOfOneHostDoNot) {
    const auto summary =
        json_of(summary_of({drawing({100}, "a", 0), drawing({100, 100}, "a", 1), drawing({30, 30}, "b", 2)}));
    EXPECT_EQ(summary.at("energy_joules"), 260);
    EXPECT_EQ(summary.at("mean_watts"), 130);
    EXPECT_TRUE(
        json_of(summary_of({drawing({100}, "a", 0), drawing({-1}, "b", 1)})).at("energy_joules").is_null());
}

TEST(Energy, DamageToItsTableCostsTheSummaryNothingElse) {
    result::Part part = drawing({40});
    part.feature_chunks.at("energy").front().bytes = "junk";
    EXPECT_EQ(json_of(summary_of({part})).at("samples"), 1000);
    EXPECT_PRED2(analyzer::contains, text_of(summary_of({part})), "Some energy is left out");
}

TEST(Energy, TheReportShowsPowerOverTheChosenTime) {
    analyzer::Request request{.format = analyzer::Format::csv, .limit = 3};
    request.query.time = {1'000'000, 3'000'000};
    EXPECT_EQ(rendered(energy().reports.at(0).make, Parts("r", {drawing({40, 100, 10, 70})}), request),
              "start_seconds,seconds,joules,watts,core_watts,dram_watts\n1,1,100,100,,10\n2,1,10,10,,1\n");
    EXPECT_PRED2(analyzer::contains,
                 test::error_of([] { rendered(energy().reports.at(0).make, Parts("r", {drawing({-1})})); }),
                 "sepia doctor");
}

TEST(Energy, PowerIsATrackForEachHostAndDomainWithItsGapsLeftOpen) {
    const auto tracks_of = [](std::vector<result::Part> parts) {
        return analyzer::counter_tracks(energy().reports, Parts("r", std::move(parts)), {});
    };
    const auto lone = tracks_of({drawing({40, -1, 60})});
    ASSERT_EQ(lone.size(), 2U);
    EXPECT_EQ(lone[0].name, "Package power");
    EXPECT_EQ(lone[0].points,
              (std::vector<analyzer::CounterPoint>{{0, 40}, {1'000'000}, {2'000'000, 60}, {3'000'000}}));
    EXPECT_EQ(lone[1].points[0].value, 4);

    const auto job = tracks_of({drawing({100}, "a", 0), drawing({100, 90}, "a", 1), drawing({30}, "b", 2)});
    ASSERT_EQ(job.size(), 4U);
    EXPECT_EQ(job[0].name, "Package power of a");
    EXPECT_EQ(job[0].points, (std::vector<analyzer::CounterPoint>{{0, 100}, {1'000'000, 90}, {2'000'000}}));
    EXPECT_TRUE(tracks_of({drawing({0})}).empty());
}

TEST(Energy, DiffComparesItAndHasAnIntervalOnlyFromRepeatedRuns) {
    const auto lone = energy_diff({{100}}, {{75, 75}});
    EXPECT_EQ(lone.at("energy_change_percent"), 50);
    EXPECT_EQ(lone.at("new_mean_watts"), 75);
    EXPECT_TRUE(lone.at("energy_change_low_percent").is_null());

    const auto repeated = energy_diff({{99}, {100}, {101}}, {{119}, {120}, {121}});
    EXPECT_EQ(repeated.at("energy_change_percent"), 20);
    // Student's t at 98% with four degrees of freedom is 3.747, and the standard error is the root of 2/3.
    EXPECT_NEAR(repeated.at("energy_change_low_percent"), 20 - 3.06, 0.7);

    EXPECT_TRUE(energy_diff({{100, 100}}, {{100, -1}}).at("energy_change_percent").is_null());
}

}  // namespace
}  // namespace sepia::features
