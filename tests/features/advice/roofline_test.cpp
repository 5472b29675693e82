// The roofs' plan, and the report's arithmetic on a part whose counts, times and roofs are made up.
#include "features/roofline/roofline.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analyzer/render/picture_svg.h"
#include "common/result/counting.h"
#include "common/result/feature_table.h"
#include "features/roofs/trials.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

using nlohmann::json;
using result::RoofKind;

constexpr uint64_t kBillion = 1'000'000'000;

template <class Row>
void store(MadePart& made, const std::vector<Row>& rows) {
    result::replace_rows<Row>(rows, made.part);
}

// In half a second, a loop does 2 billion operations on 8 GB.
MadePart counted_triad(result::Agreement agreement = result::Agreement::agree) {
    MadePart made;
    made.add("main tri<a&d>", 500);
    made.add("main odd", 100);
    const result::LocationId triad = made.location("tri<a&d>");
    made.part.locations[made.location("odd")].address = 0x2000;
    made.part.locations[made.location("main")].address = 0x3000;
    store<result::CountingRun>(made, {{agreement, 1}});
    store<result::CountedFunction>(made, {{triad, result::NotCounted::counted, 7},
                                          {made.location("odd"), result::NotCounted::holds_data}});
    store<result::CountedLoop>(made, {{.location = triad, .head = 0x1000, .entries = 7, .iterations = 700}});
    store<result::CountedBlock>(made, {{.loop = 1,
                                        .start = 0x1000,
                                        .size = 16,
                                        .instructions = 4,
                                        .executions = 700,
                                        .double_flops = 2 * kBillion,
                                        .bytes_loaded = 6 * kBillion,
                                        .bytes_stored = 2 * kBillion,
                                        .vector_bits = 256}});
    store<result::Roof>(made, {{RoofKind::vector_double, 1, 256, 40 * kBillion},
                               {RoofKind::l1, 1, 256, 160 * kBillion},
                               {RoofKind::l2, 1, 256, 64 * kBillion},
                               {RoofKind::memory, 1, 256, 10 * kBillion}});
    return made;
}

json roofline_of(const MadePart& made, Query query = {}) {
    return json::parse(rendered(features::roofline_report().reports.front().make, made.parts(),
                                {std::move(query), Format::json}));
}

TEST(Roofline, DividesCountsByTheFirstRunsTime) {
    const json report = roofline_of(counted_triad());
    const json& loop = report["loops"][0];
    EXPECT_EQ(
        json({loop["calls"], loop["entries"], loop["iterations"], loop["vector_bits"], loop["seconds"]}),
        json({7, 7, 700, 256, 0.5}));
    EXPECT_EQ(json({loop["gflops_per_second"], loop["gbytes_per_second"], loop["flops_per_byte"]}),
              json({4, 16, 0.25}));
    EXPECT_EQ(json({loop["limit_percent"], loop["next_roof"], loop["next_roof_percent"]}),
              json({10, "L2", 25}));
    EXPECT_EQ(report["roofs"][0]["value"], 40);
}

TEST(Roofline, AFunctionThatWasNotCountedHasATimeAndNoCounts) {
    const json report = roofline_of(counted_triad());
    const json& row = report["rows"][1];
    EXPECT_EQ(json({row["function"], row["seconds"], row["calls"], row["flops"]}),
              json({"odd", 0.1, nullptr, nullptr}));
    EXPECT_EQ(report["not_counted"][0]["function"], "odd");
}

TEST(Roofline, RunsThatDifferGiveNoRate) {
    const json report = roofline_of(counted_triad(result::Agreement::exit_status_differs));
    EXPECT_EQ(report["runs_agree"], false);
    EXPECT_EQ(report["warnings"].size(), 1U);
    for (const char* table : {"rows", "loops"}) {
        EXPECT_EQ(report[table][0]["flops"], 2 * kBillion);
        for (const char* key : {"gflops_per_second", "gbytes_per_second", "limit_percent", "next_roof"})
            EXPECT_TRUE(report[table][0][key].is_null()) << key;
    }
}

TEST(Roofline, ARangeOfTimeChoosesRowsAndChangesNoRate) {
    const json rows = roofline_of(counted_triad(), {.time = {0, 100'000}})["rows"];
    ASSERT_EQ(rows.size(), 1U);
    EXPECT_EQ(rows[0]["gflops_per_second"], 4);
}

TEST(Roofline, ADotLeadsToItsFunctionAndItsNameStaysText) {
    Options unset;
    const Report report =
        features::roofline_report().reports.front().make.bind(unset)(counted_triad().parts(), {});
    const Picture& chart = picture_of(report);
    EXPECT_EQ(std::ranges::find(chart.shapes, Figure::dot, &Shape::figure)->links.function, "tri<a&d>");
    Output svg;
    render_svg(chart, svg);
    EXPECT_PRED2(contains, svg.text(), "tri&lt;a&amp;d");
    EXPECT_FALSE(contains(svg.text(), "tri<"));
}

TEST(Roofs, EachWorkingSetFitsItsLevelAndNoNearerOne) {
    const std::vector<uint64_t> caches{64 << 10, 1 << 20, 32 << 20};
    uint64_t nearer = 0;
    std::vector<result::Roof> roofs = features::roofs::plan_roofs(2, caches, uint64_t{4} << 30);
    std::erase_if(roofs, [](const result::Roof& roof) { return !roof.is_bandwidth(); });
    ASSERT_EQ(roofs.size(), 4U);
    for (const result::Roof& roof : roofs) {
        EXPECT_GT(roof.working_set, 3 * nearer);
        EXPECT_TRUE(roof.kind == RoofKind::memory || roof.working_set <= roof.capacity / 2);
        nearer += roof.capacity;
    }
    EXPECT_EQ(features::roofs::plan_roofs(2, caches, 64 << 20).back().kind, RoofKind::l3);
}

}  // namespace
}  // namespace sepia::analyzer
