#include "common/pmu/formula.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>

#include "tests/support/error_of.h"

namespace sepia::pmu {
namespace {

// a is 2 and b is 3. Any other name is missing.
double value_of(const std::string& text) {
    const Formula formula(text, [](std::string_view name) { return name == "a" ? 0 : name == "b" ? 1 : 2; });
    return formula.evaluate([](SymbolId symbol) { return symbol == 2 ? kNotMeasured : 2.0 + symbol; });
}

TEST(Formula, FollowsPythonsPrecedence) {
    EXPECT_EQ(value_of("1 + a * b - 8 / 4 / 2"), 6);
    EXPECT_EQ(value_of("-a - -b"), 1);
    EXPECT_EQ(value_of("1 + a if a > b else 10 + b if b else 0"), 13);
    EXPECT_EQ(value_of("max(1, min(a, b), 1.5e0)"), 2);
}

TEST(Formula, ReadsTheOdditiesOfIntelsFiles) {
    EXPECT_EQ(value_of("a > = 2"), 1);
    EXPECT_EQ(value_of("a < = 1"), 0);
    EXPECT_EQ(value_of("a > 1 & b > 2 && b <4"), 1);
    EXPECT_EQ(value_of("a > 5 | b > 5 || a == 2"), 1);
    EXPECT_EQ(value_of("a if b else #NA"), 2);
    for (const char* text : {"#NA", "a[0]", "metric_TMA_..Core_Bound(%) >0.10", "'cache-misses'"})
        EXPECT_TRUE(std::isnan(value_of(text))) << text;
}

TEST(Formula, NeverTurnsAMissingInputIntoANumber) {
    for (const char* text : {"max(0, x)", "min(x, 1)", "0 * x", "a if x else a", "x > 1", "a / 0",
                             "1 / (a / 0)", "x & 1", "x | 0"}) {
        EXPECT_TRUE(std::isnan(value_of(text))) << text;
    }
    EXPECT_EQ(value_of("a if b else x"), 2);
    EXPECT_EQ(value_of("x > 1 | a > 1"), 1);
    EXPECT_EQ(value_of("x > 1 & a > 5"), 0);
}

TEST(Formula, SaysWhereItIsBroken) {
    EXPECT_EQ(test::error_of([] { value_of("(a + b"); }), "expected ')' at column 7");
    EXPECT_EQ(test::error_of([] { value_of("a b"); }), "expected an operator at column 3");
    EXPECT_EQ(test::error_of([] { value_of("a if b"); }), "expected 'else' at column 7");
    EXPECT_EQ(test::error_of([] { value_of(""); }), "expected a value at column 1");
}

TEST(Formula, RefusesWhatWouldOverflowTheStack) {
    std::string chain = "a";
    for (int count = 0; count < 100'000; ++count) chain += "+a";
    for (const std::string& text : {std::string(100'000, '('), chain})
        EXPECT_TRUE(test::error_of([&] { value_of(text); }).starts_with("nested more than 400 deep"));
}

TEST(Formula, AgreesWithArithmeticOnRandomSumsOfProducts) {
    EXPECT_TRUE(rc::check([](const std::vector<std::tuple<bool, int8_t, int8_t>>& terms) {
        std::string text = "0";
        double expected = 0;
        for (const auto& [subtract, left, right] : terms) {
            text += (subtract ? "-" : " + ") + std::to_string(left) + "*" + std::to_string(right);
            expected += (subtract ? -1 : 1) * left * right;
        }
        RC_ASSERT(value_of(text) == expected);
    }));
}

TEST(Formula, ParsesOrRefusesAnyText) {
    EXPECT_TRUE(rc::check([] {
        const auto text =
            *rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab1.e()+-*/<>=&|,'[ #")));
        const std::string message = test::error_of([&] { value_of(text); });
        RC_ASSERT(message == "no error" || message.find(" at column ") != std::string::npos);
    }));
}

}  // namespace
}  // namespace sepia::pmu
