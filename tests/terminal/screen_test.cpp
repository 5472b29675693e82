#include <rapidcheck.h>

#include <algorithm>
#include <array>
#include <random>

#include "analyzer/render/characters.h"
#include "tests/terminal/user.h"

namespace sepia::terminal {
namespace {

testing::AssertionResult is_sound(const Canvas& canvas) {
    for (int y = 0; y < canvas.height(); ++y) {
        std::string line;
        for (int x = 0; x < canvas.width(); ++x) line += canvas.at(x, y).glyph;
        const bool is_ascii = std::ranges::all_of(line, [](char byte) { return byte >= ' ' && byte <= '~'; });
        if (printable(line) != line || static_cast<int>(display_width(line)) != canvas.width() ||
            !(canvas.is_utf8() || is_ascii))
            return testing::AssertionFailure() << "line " << y << " is " << printable(line);
    }
    return testing::AssertionSuccess();
}

TEST(Canvas, AnyBytesAtAnyPlaceLeaveWholePrintableLines) {
    EXPECT_TRUE(rc::check([](bool is_utf8) {
        Canvas canvas(12, 1, is_utf8);
        for (int count = 0; count < 4; ++count) {
            const auto bytes = *rc::gen::resize(3, rc::gen::arbitrary<std::string>());
            const auto known = *rc::gen::element<std::string>("漢字漢", "é", "\x1b[2J", "\xc2\x9b", "");
            Area(canvas).put_clipped(*rc::gen::inRange(-3, 14), *rc::gen::inRange(0, 2), known + bytes);
        }
        RC_ASSERT(static_cast<bool>(is_sound(canvas)));
    }));
}

TEST(Canvas, SpellsOutControlCharactersAndMarksWhatItsLocaleLacks) {
    for (const bool is_utf8 : {true, false}) {
        Canvas canvas(20, 1, is_utf8);
        Area(canvas).put(0, 0, "a\x1b]0;漢é");
        EXPECT_EQ(canvas.line(0), is_utf8 ? "a\\x1b]0;漢é" : "a\\x1b]0;???");
    }
}

TEST(Help, FitsEightyColumnsAndScrollsToItsEnd) {
    User user(sixty_thirty_ten());
    EXPECT_SHOWS(user.type("?"), "Back; undoes a choice /, n, N Search, next, previous\n");
    EXPECT_SHOWS(user.type("G"), "the function that the row belongs to\n");
    EXPECT_SHOWS(user.press({key::kEscape}), "spin");
}

TEST(Quitting, WorksEverywhereButInAPrompt) {
    for (const char* keys : {"q", "?q", "Tq", "tq"})
        EXPECT_TRUE(User(sixty_thirty_ten()).type(keys).browser.is_over()) << keys;
    EXPECT_FALSE(User(sixty_thirty_ten()).type("/q").browser.is_over());
}

TEST(TinyScreens, KeepTheHottestFunctionLongest) {
    User user(sixty_thirty_ten());
    user.width = 20;
    user.height = 2;
    EXPECT_EQ(user.row(), "90.0% spin");
}

TEST(AnyKeys, AtAnySizeLeaveASoundScreen) {
    const std::string hostile = "\x1b]0;title\x07\xff漢字\n\xe2\x80\xae";
    MadePart made = sixty_thirty_ten();
    made.add_frames({"main", hostile, std::string(5000, '<')}, 300, result::StackRoot::copy_too_short);
    made.inline_into("spin", "inner" + hostile);
    made.part.run.command = made.part.threads[1].name = made.part.modules[1].name = hostile;
    made.part.notes.push_back(warning(hostile));
    std::vector<Press> keys{key::kEnter,    key::kEnter,  key::kEscape, key::kEscape,
                            key::kPageDown, key::kPageUp, key::kTab};
    for (const char letter : std::string_view("1234567hjklhjklgG*/nNtTweofFx<>z :!?icavSm.,"))
        keys.push_back(letter);
    std::mt19937 random(1);
    for (const MadePart& shown : {made, MadePart()}) {
        User user(shown);
        for (int turn = 0; turn < 400; ++turn) {
            if (turn % 10 == 0) {
                user.width = std::array{1, 2, 7, 41, 80, 130}[random() % 6];
                user.height = std::array{1, 2, 3, 6, 12, 24}[random() % 6];
                user.is_utf8 = random() % 2 == 0;
            }
            ASSERT_TRUE(is_sound(user.look())) << "at turn " << turn;
            user.browser.press(keys[random() % keys.size()]);
        }
    }
}

}  // namespace
}  // namespace sepia::terminal
