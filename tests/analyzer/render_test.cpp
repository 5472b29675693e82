#include <fcntl.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/shorten.h"
#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "common/result/part_writer.h"
#include "tests/analyzer/made_part.h"
#include "tests/support/error_of.h"

namespace sepia::analyzer {
namespace {

using Names = std::vector<std::string>;
using test::error_of;

std::string show(const Names& names, Format format, Screen screen = {}) {
    Table table{.columns = {{"n", "N", Style::count}, {"name", "Name", Style::symbol}}};
    for (const std::string& name : names) table.rows.push_back({{uint64_t{1234}, name}});
    Output output(screen);
    render({"test", {{names.at(0), {{"fact", names.at(0), "Fact"}}, table, {{names.at(0)}}}}}, format,
           output);
    return output.text();
}

TEST(Characters, ThatCouldActOnATerminalAreSpelledOut) {
    EXPECT_EQ(printable("a\033[2J\n\x7f"), "a\\x1b[2J\\x0a\\x7f");
    EXPECT_EQ(printable("\xc2\x9b \xff \xc0\xaf \xed\xa0\x80 \xe6"),
              R"(\xc2\x9b \xff \xc0\xaf \xed\xa0\x80 \xe6)");
    EXPECT_EQ(printable("größe 関数"), "größe 関数");
    EXPECT_EQ(display_width("größe 関数"), 10);
}

TEST(Numbers, NeverRoundToAllOrNothing) {
    EXPECT_EQ(format_percent(99.99), "99.9%");
    EXPECT_EQ(format_percent(0.01), "<0.1%");
    EXPECT_EQ(format_percent(100), "100.0%");
    EXPECT_EQ(format_count(1234567), "1,234,567");
}

TEST(Csv, QuotesFieldsAndDisarmsFormulas) {
    EXPECT_EQ(show({"f(a, b)", "say \"x\"", "=1+1", " @x", "a\r\nb"}, Format::csv),
              "n,name\n1234,\"f(a, b)\"\n1234,\"say \"\"x\"\"\"\n1234,'=1+1\n1234,' @x\n1234,a\\x0d\\x0ab\n");
}

TEST(Json, GivesBackEveryValidName) {
    const std::string name = "</script>\"\\\n\033関";
    const auto json = nlohmann::json::parse(show({name, "\xff"}, Format::json));
    EXPECT_EQ(json["fact"], name);
    EXPECT_EQ(json["rows"][0], (nlohmann::json{{"n", 1234}, {"name", name}}));
    EXPECT_EQ(json["rows"][1]["name"], "\\xff");
}

TEST(AnyBytes, StayTextInEveryFormatAndFitTheScreen) {
    EXPECT_TRUE(rc::check([] {
        const auto names =
            *rc::gen::resize(80, rc::gen::container<Names>(3, rc::gen::arbitrary<std::string>()));
        const Screen screen{.width = *rc::gen::inRange<size_t>(40, 100)};
        RC_ASSERT(nlohmann::json::parse(show(names, Format::json))["rows"].size() == names.size());
        RC_ASSERT(text::lines(show(names, Format::csv)).size() == names.size() + 1);
        for (const Format format : {Format::text, Format::csv, Format::json}) {
            const std::string shown = show(names, format, screen);
            for (const std::string_view line : text::split(shown, '\n')) {
                RC_ASSERT(std::none_of(line.begin(), line.end(),
                                       [](char byte) { return byte >= 0 && byte < ' '; }));
                RC_ASSERT(!nlohmann::json(line).dump().empty());  // Throws on invalid UTF-8.
                RC_ASSERT(format != Format::text || display_width(line) <= screen.width);
            }
        }
    }));
}

TEST(Text, HasColourOnlyWhereTheScreenWantsIt) {
    EXPECT_EQ(show({"f"}, Format::text), "f\nFact  f\n\n    N  Name\n1,234  f\n\nNote: f\n");
    EXPECT_PRED2(contains, show({"f"}, Format::text, {.colour = true}), "\033[1mf\033[0m");
}

TEST(Shortening, DropsTheInnermostTemplateArgumentsFirst) {
    const std::string name =
        "std::vector<std::pair<long, double>, std::allocator<std::pair<long, double> > >::operator<<";
    EXPECT_EQ(shorten({{name, 70}}, Style::symbol),
              Names{"std::vector<std::pair<...>, std::allocator<...> >::operator<<"});
    EXPECT_EQ(shorten({{name, 30}}, Style::symbol), Names{"std::vector<...>::operator<<"});
    EXPECT_EQ(shorten({{name, 26}}, Style::symbol), Names{"...vector<...>::operator<<"});
    EXPECT_EQ(shorten({{"/usr/include/c++/12/vector", 12}}, Style::path), Names{"...12/vector"});
}

TEST(Shortening, ShowsWhereInstancesDiffer) {
    const std::string start = "sort<std::allocator<std::basic_string<char> >, some::long_name_of_a_policy, ";
    EXPECT_EQ(shorten({{start + "float>", 30}, {start + "double>", 30}}, Style::symbol),
              (Names{"sort<...> [float]", "sort<...> [double]"}));
}

TEST(Shortening, NeverMakesTwoNamesAlike) {
    EXPECT_TRUE(rc::check([] {
        const auto piece =
            rc::gen::element<std::string>("<", ">", "(", ")", "operator", "namespace::", "é", "...");
        const size_t width = *rc::gen::inRange<size_t>(10, 50);
        std::set<std::string> whole;
        while (whole.size() < 8) {
            whole.insert("a_long_common_prefix" + text::join(*rc::gen::container<Names>(5, piece), "") +
                         std::to_string(whole.size()) + "and_a_long_common_suffix");
        }
        std::vector<Name> names;
        names.reserve(whole.size());
        for (const std::string& name : whole) names.push_back({name, width});
        const Names texts = shorten(names, Style::symbol);
        RC_ASSERT(std::set(texts.begin(), texts.end()).size() == whole.size());
        for (const std::string& text : texts) RC_ASSERT(display_width(text) <= width);
    }));
}

TEST(Output, ReportsAFullDisk) {
    Output output(std::string("/dev/full"));
    output.write("x");
    EXPECT_EQ(error_of([&] { output.finish(); }), "cannot write /dev/full: No space left on device");
}

TEST(Output, EndsQuietlyAtAClosedPipe) {
    int ends[2];
    ASSERT_EQ(::pipe(ends), 0);
    ::close(ends[0]);
    const os::Descriptor pipe(ends[1]);
    Output output(pipe.get());
    output.write("x");
    output.finish();
    EXPECT_FALSE(output.wants_more());
}

TEST(Output, NeverReplacesAResultUnderAnyName) {
    const os::TemporaryDirectory directory;
    result::write_part(directory / "result.db", sixty_thirty_ten().part);
    const auto before = os::read_file(directory / "result.db");
    ASSERT_EQ(::symlink("result.db", (directory / "link.txt").c_str()), 0);
    for (const char* name : {"result.db", "link.txt"}) {
        EXPECT_PRED2(contains, error_of([&] { const Output output(directory / name); }), "it is a result");
    }
    EXPECT_EQ(os::read_file(directory / "result.db"), before);
}

}  // namespace
}  // namespace sepia::analyzer
