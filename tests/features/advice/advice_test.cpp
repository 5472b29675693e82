// Ranking, and the charging of library time, on parts in which every time is known.
#include "features/advice/advice.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analyzer/built_in.h"
#include "analyzer/reports/advice.h"
#include "analyzer/reports/after_collection.h"
#include "common/result/feature_table.h"
#include "common/result/starvation.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

using nlohmann::json;

std::vector<ReportEntry> advising_reports(Finder more = nullptr) {
    std::vector<ReportEntry> reports = built_in_reports();
    reports.push_back({.name = "more", .findings = more});
    reports.push_back(features::advice().reports.front());
    return connect_advice(reports);
}

json advice_on(const MadePart& made, Query query = {}, Finder more = nullptr) {
    return json::parse(
        rendered(advising_reports(more).back().make, made.parts(), {std::move(query), Format::json}));
}

// Frames named "c_NAME" become libc's NAME, and "k_NAME" the kernel's.
MadePart with_real_names(MadePart made) {
    result::Part& part = made.part;
    for (result::Location& location : part.locations) {
        result::Function& function = part.functions[location.function];
        if (function.name.starts_with("k_")) {
            if (part.modules.size() == 2) part.modules.push_back({result::ModuleKind::kernel, "vmlinux"});
            location.module = function.module = 2;
        }
        if (function.module != 0) function.full_name = function.name = function.name.substr(2);
    }
    return made;
}

std::vector<Finding> several_findings(const Parts& /*parts*/, const Query& /*query*/) {
    return {{"leak", "It grows.", "", "", std::nullopt, "Free it."},
            {"small", "A little.", "f", "/src/f.c:3", 0.1, "Mend f."},
            {"large", "A lot.", "g", "/src/g.c:9", 0.7, "Mend g."},
            {"large", "The same, with no place.", "", "", 0.8, "Mend it."},
            {"middle", "Some.", "h", "", 0.3, "Mend h."}};
}

TEST(Advice, RanksTheCostliestFirstAndThoseWithoutATimeLast) {
    const json rows = advice_on(sixty_thirty_ten(), {}, several_findings)["rows"];
    ASSERT_EQ(rows.size(), 4U);
    EXPECT_EQ(rows[0], json::parse(R"({"kind": "large", "finding": "A lot.", "function": "g",
                                       "source_file": "/src/g.c", "source_line": 9, "seconds": 0.7,
                                       "action": "Mend g."})"));
    EXPECT_EQ(rows[1]["kind"], "middle");
    EXPECT_TRUE(rows[3]["seconds"].is_null());
}

TEST(Advice, TheSummaryShowsThreeAndKeepsAllElse) {
    const Parts parts = sixty_thirty_ten().parts();
    const std::vector<ReportEntry> reports = advising_reports(several_findings);
    json summary = json::parse(rendered(reports.front().make, parts, {.format = Format::json}));
    EXPECT_EQ(summary["advice"].size(), 3U);
    summary.erase("advice");
    EXPECT_EQ(summary,
              json::parse(rendered(built_in_reports().front().make, parts, {.format = Format::json})));
    const Report printed = after_collection(parts, reports, {});
    EXPECT_TRUE(advises(printed, "Mend f."));
    EXPECT_FALSE(advises(printed, "Free it."));
}

TEST(Advice, AFinderThatFailsIsNamedAndTheOthersStay) {
    const json report = advice_on(
        sixty_thirty_ten(), {},
        [](const Parts&, const Query&) -> std::vector<Finding> { throw Error("its table is damaged"); });
    EXPECT_EQ(report["warnings"], json::array({"What 'report more' finds is missing: its table is damaged"}));
}

TEST(Advice, LibraryTimeIsChargedToTheUsersLineByItsCause) {
    MadePart made;
    made.add("main load c_malloc c__int_malloc", 300);
    made.add("main load c_realloc c___memmove_avx_unaligned_erms", 100);
    made.add("main fill c___memmove_avx_unaligned_erms k_asm_exc_page_fault k_clear_page_erms", 250);
    made.add("main fill c___memmove_avx_unaligned_erms", 50);
    made.add("main c_qsort read", 300);
    made.inline_into("load", "grow");
    made = with_real_names(made);
    const json rows = advice_on(made)["rows"];
    ASSERT_EQ(rows.size(), 2U);
    EXPECT_EQ(json({rows[0]["kind"], rows[0]["function"], rows[0]["source_file"], rows[0]["source_line"],
                    rows[0]["seconds"]}),
              json({"allocation", "grow", "/src/inner.h", 5, 0.4}));
    EXPECT_EQ(json({rows[1]["kind"], rows[1]["function"], rows[1]["seconds"]}),
              json({"page-faults", "fill", 0.25}));
    EXPECT_EQ(advice_on(made, {.time = {650'000, 700'000}})["rows"][0]["kind"], "copying");
}

TEST(Advice, SystemCallsAreTinyOnlyWhereTheirEntryCosts) {
    const auto rows_for = [](const std::string& call, size_t at_entry, const std::string& work = "work") {
        MadePart made;
        const std::string entry = "main put c_syscall k_entry_SYSCALL_64 k_do_syscall_64";
        made.add(entry, at_entry);
        made.add(entry + " k___x64_sys_" + call + " k_" + work, 1000 - at_entry);
        return advice_on(with_real_names(made))["rows"];
    };
    EXPECT_EQ(rows_for("write", 300)[0]["kind"], "tiny-system-calls");
    EXPECT_TRUE(rows_for("write", 20).empty());
    EXPECT_TRUE(rows_for("read", 300, "rep_movs_alternative").empty());
    EXPECT_TRUE(rows_for("sched_yield", 300).empty());
}

TEST(Advice, FewSamplesAreNoEvidence) {
    MadePart made;
    made.add("main c_malloc", 15);
    EXPECT_TRUE(advice_on(with_real_names(made))["rows"].empty());
}

TEST(Advice, AThrottledCgroupIsToldFromABusyMachine) {
    for (const auto& [throttled, kind] : {std::pair(2 * kSecond, "cpu-limit"), {0, "cpu-starvation"}}) {
        MadePart made = sixty_thirty_ten();
        const result::Starvation row{3 * kSecond, throttled, true};
        result::replace_rows<result::Starvation>({&row, 1}, made.part);
        const json first = advice_on(made)["rows"][0];
        EXPECT_EQ(json({first["kind"], first["seconds"]}), json({kind, throttled != 0 ? json(3) : json()}));
    }
}

}  // namespace
}  // namespace sepia::analyzer
