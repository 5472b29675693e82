#include <gtest/gtest.h>

#include "analyzer/reports/after_collection.h"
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

}  // namespace
}  // namespace sepia::analyzer
