#include <gtest/gtest.h>

#include "collector/launch/environment.h"
#include "collector/managed/hotspot/encodings.h"
#include "collector/managed/runtime/code_by_time.h"
#include "collector/managed/v8/maglev.h"
#include "collector/managed/v8/positions.h"

namespace sepia::collector::managed {
namespace {

using namespace std::string_view_literals;

// A process with one address, whose code the test sets.
class OneAddress final : public Target {
public:
    int readings = 0;

    // A quick look sees only the last two digits of `present`.
    // What a sample of `sampled_ms` is given when it is resolved at `now_ms`; 0 for uncertain.
    int named(int present, uint64_t sampled_ms, uint64_t now_ms) {
        now_ = now_ms * kMillisecond;
        const auto found = known_.find(
            0x1000, sampled_ms * kMillisecond, *this,
            [&] {
                ++readings;
                return present != 0 ? std::optional(Piece{0x1000, 0x1100, present}) : std::nullopt;
            },
            [&](const Piece& known) { return known.identity % 100 == present % 100; });
        return found.code != nullptr && found.is_certain ? found.code->identity : 0;
    }

    std::string read(RuntimeAddress, size_t) override { return ""; }
    bool is_out_of_reach() const override { return false; }
    Nanoseconds now() const override { return now_; }
    Code code_at(RuntimeAddress) override { return Code::generated; }
    bool follows_call(RuntimeAddress) override { return false; }

private:
    struct Piece {
        RuntimeAddress start;
        RuntimeAddress end;
        int identity;
    };

    CodeByTime<Piece> known_;
    Nanoseconds now_ = 0;
};

TEST(CodeByTime, NamesEachSampleByTheCodeOfItsTime) {
    OneAddress process;
    EXPECT_EQ(process.named(1, 1000, 1100), 1);
    EXPECT_EQ(process.named(2, 1090, 5000), 1);
    EXPECT_EQ(process.named(2, 3000, 5000), 0);
    EXPECT_EQ(process.named(2, 4995, 5001), 2);
    EXPECT_EQ(process.named(0, 6000, 6010), 2);  // It has been freed since.
}

TEST(CodeByTime, TrustsLessOnceAnAddressHasBeenReusedQuickly) {
    OneAddress process;
    EXPECT_EQ(process.named(1, 1000, 1010), 1);
    EXPECT_EQ(process.named(2, 1100, 1110), 2);
    EXPECT_EQ(process.named(3, 1115, 1125), 0);
    EXPECT_EQ(process.named(3, 1130, 1135), 3);
    EXPECT_EQ(process.named(3, 1200, 1400), 0);  // Another may have come and gone.
    EXPECT_EQ(process.named(0, 1500, 1510), 0);
}

TEST(CodeByTime, OnlyGlancesAtCodeThatHasLasted) {
    OneAddress process;
    for (uint64_t time = 1000; time < 4000; time += 50) ASSERT_EQ(process.named(1, time, time + 5), 1);
    EXPECT_LT(process.readings, 10);
    EXPECT_EQ(process.named(2, 6000, 6005), 2);
}

TEST(CodeByTime, ReadsYoungCodeWhole) {
    OneAddress process;
    EXPECT_EQ(process.named(1, 1000, 1005), 1);
    EXPECT_EQ(process.named(1, 1100, 1105), 1);
    EXPECT_EQ(process.named(101, 1200, 1205), 101);
}

TEST(HotSpot, DecodesNumbersOfEitherKind) {
    const auto number = [](std::string_view bytes, uint32_t version) {
        symbols::ByteReader reader(bytes);
        return hotspot::read_number(reader, version);
    };
    EXPECT_EQ(number("\xbf", 17), 191U);
    EXPECT_EQ(number("\xc1\x02", 17), 193U + 2 * 64);
    EXPECT_EQ(number("\xc1\x02", 21), 192U + 64);
}

TEST(HotSpot, DecodesLinesThatGoBack) {
    const auto lines = hotspot::decode_lines("\xff\x00\x28\x22\xff\x06\x03\x00\x09"sv, 17);
    EXPECT_EQ(lines.size(), 3U);
    EXPECT_EQ(hotspot::line_at(lines, 3), 20U);
    EXPECT_EQ(hotspot::line_at(lines, 4), 22U);
    EXPECT_EQ(hotspot::line_at(lines, 9), 20U);
}

TEST(HotSpot, WritesNamesAsJavaDoes) {
    EXPECT_EQ(hotspot::parameters_of("(I[[Ljava/lang/String;J)V"), "(int, java.lang.String[][], long)");
    EXPECT_EQ(hotspot::class_name_of("a/Main$$Lambda$14+0x00007f1c"), "a.Main$$Lambda");
    EXPECT_EQ(hotspot::class_name_of("a/LambdaForm$MH+0x00007f1c"), "a.LambdaForm$MH");
}

TEST(V8, CountsLinesAsTheLanguageDoes) {
    const std::u16string_view source = u"a\r\nb\rc\u2028d\n\t";
    for (size_t cut = 0; cut <= source.size(); ++cut) {
        v8::LineStarts lines;
        lines.add(source.substr(0, cut));
        lines.add(source.substr(cut));
        EXPECT_EQ(lines.starts, (std::vector<uint32_t>{3, 5, 7, 9})) << cut;
    }
}

TEST(V8, GivesAModuleItsPath) {
    EXPECT_EQ(v8::file_of_script("file:///a%20b/c.mjs?again"), "/a b/c.mjs");
    EXPECT_EQ(v8::file_of_script("node:fs"), "node:fs");
}

TEST(Maglev, ReadsFramesThatATranslationRepeatsFromAnother) {
    // BEGIN, a frame of literal 3 at bytecode 8, a register, and a frame of literal 0 at its entry.
    const std::string first(
        "\16\0\4\4"
        "\1\20\6\0\1"
        "\47\2"
        "\1\3\0\2\1",
        16);
    // It repeats two operations, and then has literal 1 at bytecode 100.
    const std::string second(
        "\16\20\4\4"
        "\57"
        "\1\310\1\2\4\1",
        11);
    using Frames = std::vector<v8::InterpreterFrame>;
    EXPECT_EQ(v8::frames_of_translation(first + second, 0), (Frames{{3, 8}, {0, -1}}));
    EXPECT_EQ(v8::frames_of_translation(first + second, 16), (Frames{{3, 8}, {1, 100}}));
    EXPECT_EQ(v8::frames_of_translation(second, 0), Frames{});
    EXPECT_EQ(v8::frames_of_translation(first + second, 1), Frames{});
}

TEST(Maglev, FindsThePointsOfCalls) {
    // Two entries, with addresses and points of one byte. The second call has no point.
    const auto table =
        "\0\0\0\0"
        "\2\0\0\0"
        "\221\0\0\0"
        "\0\0\0\0"
        "\5\3\100\0"
        "\11\0\0\0"sv;
    EXPECT_EQ(v8::size_of_safepoints(table), table.size());
    EXPECT_EQ(v8::points_of_calls(table), (v8::Points{{5, 2}}));
}

TEST(Maglev, GivesALoopWithNoCheckThePointOfItsInterrupts) {
    const auto code =
        "\x70\x12"     // 0: jo 20, the exit of point 0
        "\x90"         // 2
        "\x74\x05"     // 3: the loop's start; je 10
        "\x90"         // 5
        "\x75\x06"     // 6: jne 14, the slow path
        "\xeb\xf9"     // 8: jmp 3
        "\x70\x0c"     // 10: jo 24, the exit of point 1
        "\xc3\xcc"     // 12
        "\xff\xd0"     // 14: the call of point 2
        "\xeb\xf6"sv;  // 16: jmp 8
    EXPECT_EQ(v8::points_of_instructions(code, 0x1000, {{20, 0}, {24, 1}}, {{16, 2}}),
              (v8::Points{{0, 0}, {3, 2}, {10, 1}, {14, 2}}));
}

TEST(Environment, AddsToAVariableOnce) {
    Environment environment;
    environment.set({"SEPIA_TEST_LIST=a:b"});
    environment.put_first("SEPIA_TEST_LIST", "c", ':');
    environment.put_last("SEPIA_TEST_LIST", "b", ':');
    environment.put_last("SEPIA_TEST_LIST", "d", ':');
    EXPECT_EQ(environment.entries(), std::vector<std::string>{"SEPIA_TEST_LIST=c:a:b:d"});
}

}  // namespace
}  // namespace sepia::collector::managed
