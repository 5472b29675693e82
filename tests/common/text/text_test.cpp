#include <gtest/gtest.h>

#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::text {
namespace {

using Views = std::vector<std::string_view>;
using Names = std::vector<std::string>;

TEST(Lines, ReadAlikeWhateverEndsThem) {
    for (const char* text : {"a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb",
                             "\xEF\xBB\xBF"
                             "a\n\nb"}) {
        EXPECT_EQ(lines(text), (Views{"a", "", "b"}));
    }
}

TEST(Fields, KeepEmptyOnesWhileWordsDoNot) {
    EXPECT_EQ(split(",a,", ','), (Views{"", "a", ""}));
    EXPECT_EQ(words(" a \t b\n"), (Views{"a", "b"}));
}

TEST(Numbers, MustBeWholeTextAndFit) {
    EXPECT_EQ(parse_integer<uint8_t>("ff", 16), 255);
    EXPECT_FALSE(parse_integer<uint8_t>("256"));
    EXPECT_FALSE(parse_integer<int>("12x"));
    EXPECT_EQ(parse_real("0.5"), 0.5);
    EXPECT_FALSE(parse_real("nan"));
}

TEST(Nearest, FindsTyposAndPartsButNotStrangers) {
    const Names known{"hotspots", "events", "uarch-exploration"};
    EXPECT_EQ(nearest("HotSpto", known), Names{"hotspots"});
    EXPECT_EQ(nearest("uarch", known), Names{"uarch-exploration"});
    EXPECT_EQ(nearest("banana", known), Names{});
}

}  // namespace
}  // namespace sepia::text
