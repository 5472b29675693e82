#include <gtest/gtest.h>

#include "analyzer/render/row_links.h"
#include "analyzer/reports/after_collection.h"
#include "analyzer/reports/views.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

struct Greeting {
    std::string word = "hello";

    void declare(Options& options) { options.text("word", "WORD", "", word); }
};

Report greeting_report(const Parts&, const Request&, const Greeting& own) {
    return {"greeting", {{.title = "heading"}, {.title = own.word}}};
}

std::vector<std::string> titles_after(const char* analysis, Joining joining) {
    MadePart made = sixty_thirty_ten();
    made.part.run.analysis = analysis;
    const ReportEntry entries[] = {{"greeting", "", greeting_report, "greetings", joining}};
    std::vector<std::string> titles;
    for (const Section& section : after_collection(made.parts(), entries, {{"word", "hi"}}).sections) {
        if (!section.title.empty()) titles.push_back(section.title);
    }
    return titles;
}

TEST(Entries, AnOptionReachesEachEntryThatDeclaresItAndIsListedOnce) {
    const ReportMaker maker = greeting_report;
    Options options;
    Options unset;
    const auto bound = {maker.bind(options), maker.bind(options), maker.bind(unset)};
    options.set("word", "hi");
    std::vector<std::string> words;
    for (const auto& make : bound) words.push_back(make(sixty_thirty_ten().parts(), {}).sections[1].title);
    EXPECT_EQ(words, (std::vector<std::string>{"hi", "hi", "hello"}));
    EXPECT_EQ(options.all().size(), 1U);

    bool as_flag = false;
    EXPECT_THROW(options.flag("word", "", as_flag), std::logic_error);
}

TEST(Entries, AReportJoinsTheSummaryAfterItsOwnAnalysisAlone) {
    using Titles = std::vector<std::string>;
    EXPECT_EQ(titles_after("hotspots", Joining::at_end), (Titles{"Summary", "Hottest", "Next"}));
    EXPECT_EQ(titles_after("greetings", Joining::at_end),
              (Titles{"Summary", "Hottest", "Next", "heading", "hi"}));
    EXPECT_EQ(titles_after("greetings", Joining::after_overview),
              (Titles{"Summary", "hi", "Hottest", "Next"}));
}

TEST(Entries, AReportIsAViewOfTheResultsThatItAppliesTo) {
    const std::vector<ReportEntry> entries = {
        {.name = "plain", .make = greeting_report},
        {.name = "waits", .make = greeting_report, .browsing = {.title = "Waits", .applies = has_waits}},
        {.name = "always", .make = greeting_report, .browsing = {.title = "Always"}}};
    MadePart made = sixty_thirty_ten();
    EXPECT_EQ(views_of(entries, made.parts()), std::vector{&entries[2]});
    made.part.events.push_back({.name = "blocked", .state = result::ThreadState::blocked});
    EXPECT_EQ(views_of(entries, made.parts()), (std::vector{&entries[1], &entries[2]}));
    EXPECT_EQ(make_view(entries[1], made.parts(), {}).sections[1].title, "hello");
}

TEST(Entries, AViewThatRefusesTheSelectionSaysWhy) {
    const auto refuse = [](const Parts&, const Request&) -> Report { throw Error("it takes no filter"); };
    const Report report = make_view({.name = "strict", .make = +refuse}, sixty_thirty_ten().parts(), {});
    EXPECT_EQ(report.sections.at(0).notes.at(0).text, "it takes no filter");
}

TEST(Entries, ARowWithAStartAndALengthLeadsToTheTimeline) {
    const Table table{.columns = {{"seconds"}, {"start_seconds"}, {"tid"}, {"function"}}};
    const RowLinks links = links_of(table, {{0.05, 1.000001, uint64_t{7}, std::string("parse")}});
    ASSERT_TRUE(links.time);
    EXPECT_EQ(links.time->from, 1'000'001U);
    EXPECT_EQ(links.time->to, 1'050'001U);
    EXPECT_EQ(links.tid, 7U);
    EXPECT_EQ(links.pid, std::nullopt);
    EXPECT_EQ(links.function, "parse");
    EXPECT_FALSE(links_of(table, {{0.05, Value(), Value(), Value()}}).time);
}

}  // namespace
}  // namespace sepia::analyzer
