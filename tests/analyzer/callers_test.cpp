#include "analyzer/reports/callers.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analyzer/reports/trees.h"
#include "tests/analyzer/made_part.h"
#include "tests/support/error_of.h"

namespace sepia::analyzer {
namespace {

using Milliseconds = std::map<std::string, long>;

nlohmann::json as_json(const Report& report) {
    Output output;
    render(report, Format::json, output);
    return nlohmann::json::parse(output.text());
}

nlohmann::json callers_of(const MadePart& made, const std::string& function) {
    return as_json(callers_report(made.parts(), {.format = Format::json}, {function}));
}

Milliseconds by_function(const nlohmann::json& rows, const char* key = "seconds") {
    Milliseconds found;
    for (const auto& row : rows) found[row["function"]] += std::lround(1000 * row[key].get<double>());
    return found;
}

TEST(Callers, HaveAFunctionsTimeWithItsCallees) {
    MadePart made;
    made.add("main a copy", 10);
    made.add("main a copy c_fault", 50);
    made.add("main b copy c_fault", 25);
    made.add("copy", 5, result::StackRoot::copy_too_short);
    made.add("main b", 100);
    const auto report = callers_of(made, "copy");
    EXPECT_EQ(by_function(report["rows"]), (Milliseconds{{"a", 60}, {"b", 25}, {"[truncated]", 5}}));
    EXPECT_EQ(report["rows"][0]["function"], "a");
    EXPECT_EQ(by_function(report["callees"]), (Milliseconds{{"c_fault", 75}}));
    EXPECT_EQ(report["function_total_seconds"], 0.09);
    EXPECT_EQ(report["function_self_seconds"], 0.015);
    EXPECT_EQ(by_function(callers_of(made, "main")["rows"]), (Milliseconds{{"[no caller]", 185}}));
}

TEST(Callers, ShowRecursionAndCountASampleOnceInEachRow) {
    MadePart made;
    made.add("main f leaf", 10);
    made.add("main f f f f leaf", 20);
    made.add("main f g f g f", 40);
    const auto report = callers_of(made, "f");
    EXPECT_EQ(by_function(report["rows"]), (Milliseconds{{"main", 70}, {"g", 40}, {"f", 20}}));
    EXPECT_EQ(by_function(report["rows"], "exclusive_seconds"),
              (Milliseconds{{"main", 70}, {"g", 0}, {"f", 0}}));
    EXPECT_EQ(by_function(report["callees"]), (Milliseconds{{"leaf", 30}, {"g", 40}, {"f", 20}}));
    EXPECT_EQ(by_function(report["callees"], "exclusive_seconds"),
              (Milliseconds{{"leaf", 30}, {"g", 0}, {"f", 0}}));
    for (const auto& row : report["rows"]) EXPECT_EQ(row["recursive"], row["function"] != "main");
    EXPECT_EQ(report["function_total_seconds"], 0.07);
    EXPECT_EQ(report["recursive_seconds"], 0.06);
}

TEST(Callers, HaveTheLinesOfTheirCalls) {
    MadePart made;
    made.inline_into("outer", "inner");
    made.add("main outer leaf", 30);
    // A second call in `outer`, on line 25.
    const result::LocationId second = made.location("second");
    const result::FunctionId outer = made.part.locations[made.location("outer")].function;
    made.part.locations[second] = {0, 0x2000, outer,
                                   static_cast<uint32_t>(made.part.source_frames.size() + 1)};
    made.part.source_frames.push_back({outer, 1, 25});
    made.part.source_frames.push_back(made.part.source_frames[2]);
    made.part.source_frames.back().inlined_at = made.part.source_frames.size() - 2;
    made.add("main second", 10);
    const auto report = callers_of(made, "inner");
    EXPECT_EQ(by_function(report["rows"]), (Milliseconds{{"outer", 40}}));
    EXPECT_EQ(report["call_sites"], nlohmann::json::parse(R"([
        {"function": "outer", "source_file": "/src/outer.c", "source_line": 20, "seconds": 0.03},
        {"function": "outer", "source_file": "/src/outer.c", "source_line": 25, "seconds": 0.01}])"));
    EXPECT_EQ(report["callees"][0]["source_line"], 5);
}

TEST(Callers, SayWhatAnUnknownOrAmbiguousNameMayMean) {
    MadePart made;
    made.add("main area(int)", 1);
    made.add("main area(double)", 2);
    made.add("main Shape::draw", 4);
    const auto error = [&made](const char* name) { return test::error_of([&] { callers_of(made, name); }); };
    EXPECT_PRED2(contains, error("aera"), "Did you mean 'area'?");
    EXPECT_TRUE(error("area").ends_with("\n  area(double)\n  area(int)")) << error("area");
    EXPECT_EQ(callers_of(made, "area(int)")["function_total_seconds"], 0.001);
    EXPECT_EQ(callers_of(made, "*area*")["function_total_seconds"], 0.003);
    EXPECT_EQ(callers_of(made, "draw")["function_total_seconds"], 0.004);
    EXPECT_EQ(callers_of(made, "")["functions"][0], "Shape::draw");
}

TEST(Callers, OfMemcpyAreThoseOfTheVariantThatTheCLibraryChose) {
    MadePart made;
    made.add("main a c_copy", 9);
    made.add("main b memcpy", 1);
    made.part.functions[made.part.locations[made.location("c_copy")].function] = {1,
                                                                                  "__memmove_evex_unaligned"};
    EXPECT_EQ(by_function(callers_of(made, "memcpy")["rows"]), (Milliseconds{{"a", 9}}));
}

TEST(BottomUp, ByTotalBeginsAtFunctionsWithTheirCallees) {
    MadePart made;
    made.add("main a f f spin", 60);
    made.add("main b f f", 30);
    const auto report = as_json(bottom_up_report(made.parts(), {.format = Format::json}, {Order::total}));
    std::string rows;
    for (const auto& row : report["rows"]) {
        rows += std::string(row["depth"].get<size_t>(), '>') + row["function"].get<std::string>() + " " +
                row["samples"].dump() + "/" + row["self_seconds"].dump() + " ";
    }
    EXPECT_TRUE(rows.starts_with("f 90/0.03 >a 60/0 >>main 60/0 >b 30/0.03 >>main 30/0.03 main 90/0 a 60/0 "))
        << rows;
}

TEST(BottomUp, WithAFilterOnAFunctionPointsToItsCallers) {
    const Request request{.query = {.filters = {parse_filter("function=spin")}}, .format = Format::json};
    EXPECT_PRED2(contains, rendered(bottom_up_report, sixty_thirty_ten().parts(), request),
                 "sepia report callers --function spin");
}

}  // namespace
}  // namespace sepia::analyzer
