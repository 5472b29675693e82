#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "tests/common/finalize/named_part.h"

namespace sepia::finalize {
namespace {

constexpr std::string_view kHeader = R"(
    extern "C" int rand();
    #define INLINE __attribute__((always_inline)) inline
    namespace geometry {
    template <class T> struct Box {
        T side;
        INLINE T area() const { return side * rand(); }
        INLINE T volume() const {
            return area() * rand();
        }
    };
    template <class Action> INLINE void repeat(int times, Action action) {
        for (int turn = 0; turn < times; ++turn) action(turn);
    }
    })";

constexpr std::string_view kMain = R"(#include "shapes.h"
    typedef unsigned long Count;
    static INLINE int scale(const Count by, const char* text) { return by * rand() + *text; }
    static INLINE int scale(double by) { return by * rand(); }
    namespace { struct Local { INLINE int get(geometry::Box<int>& box) const { return box.volume() + rand(); } }; }
    int (*kept)(Count, const char*) = scale;
    int (geometry::Box<int>::*kept_too)() const = &geometry::Box<int>::area;
    int other(long);
    int main(int count, char** words) {
        geometry::Box<int> box{count};
        geometry::repeat(count, [&](int turn) { box.side += scale(turn, *words) + scale(0.5 * turn); });
        auto apart = [&](int by) __attribute__((noinline)) { return Local().get(box) * by; };
        return apart(count) + other(count);
    })";

constexpr std::string_view kOther = R"(#include "shapes.h"
    static INLINE int scale(double by) { return by + rand(); }
    int other(long side) {
        side += rand();
        return geometry::Box<long>{side}.volume() + geometry::Box<int>{rand()}.area() + scale(side);
    })";

constexpr std::string_view kStandardLibrary = R"(
    #include <algorithm>
    #include <map>
    #include <vector>
    int main(int count, char**) {
        std::map<int, std::vector<long>> groups;
        for (int n = 0; n < count * 100; ++n) groups[n % 7].push_back(n * 31 % 17);
        for (auto& [key, group] : groups) std::sort(group.begin(), group.end(), [](long a, long b) { return a > b; });
        return groups[3].front();
    })";

class Lines : public testing::TestWithParam<const char*>, public test::NamedPart {
protected:
    void build(const std::string& compiler, const std::string& program = "app") {
        run("mkdir -p include");
        write("include/shapes.h", kHeader);
        write("main.cpp", kMain);
        write("other.cpp", kOther);
        run(compiler + " -O2 -Iinclude main.cpp other.cpp -o " + program);
    }

    // On every byte of every function.
    void expect_as(const std::string& addr2line, const result::Part& part) {
        std::string addresses;
        for (const result::Location& location : part.locations)
            addresses += fmt::format("{:x}\n", location.address);
        write("addresses", addresses);
        const std::string output = run(addr2line + " -a -i -s -e app < addresses");
        std::vector<std::string> expected;
        for (const std::string_view line : text::lines(output)) {
            if (line.starts_with("0x")) expected.emplace_back();
            const std::string_view place = line.substr(0, line.find(' '));
            if (place.find(':') == std::string_view::npos) continue;
            expected.back() += place.ends_with(":?") || place.ends_with(":0") ? "" : std::string(place) + " ";
        }
        ASSERT_EQ(expected.size(), part.locations.size());
        size_t inlined = 0;
        for (size_t index = 0; index < expected.size(); ++index) {
            const result::Location& location = part.locations[index];
            if (!part.functions[location.function].named) continue;  // Padding.
            std::string places;
            for (auto id = location.source; id != result::kNoSourceFrame;
                 id = part.source_frames[id].inlined_at) {
                const result::SourceFrame& frame = part.source_frames[id];
                if (frame.line != 0)
                    places += fmt::format("{}:{} ", os::base_name(part.files[frame.file].path), frame.line);
                ASSERT_TRUE(frame.inlined_at != result::kNoSourceFrame ||
                            frame.function == location.function);
                inlined += frame.inlined_at != result::kNoSourceFrame;
            }
            ASSERT_EQ(places, expected[index]) << std::hex << location.address;
        }
        EXPECT_GT(inlined, 100U);
    }

    // "FILE:LINE" of each row with this name.
    std::multiset<std::string> rows(const result::Part& part, const std::string& full_name) {
        std::multiset<std::string> found;
        for (const result::Function& function : part.functions) {
            if (function.full_name != full_name) continue;
            found.insert(fmt::format("{}:{}", part.files[function.file].path.substr(path().size() + 1),
                                     function.line));
        }
        return found;
    }
};

using Rows = std::multiset<std::string>;

TEST_P(Lines, AgreeWithAddr2lineAndGiveEachFunctionOneRow) {
    build(GetParam());
    const result::Part part = collect("app", code_of("app"));
    expect_as("llvm-addr2line", part);
    EXPECT_TRUE(part.modules[0].has_lines);
    EXPECT_EQ(rows(part, "geometry::Box<int>::area() const"), Rows{"include/shapes.h:7"});
    EXPECT_EQ(rows(part, "geometry::Box<long>::volume() const"), Rows{"include/shapes.h:8"});
    EXPECT_EQ(rows(part, "scale(unsigned long, char const*)"), Rows{"main.cpp:3"});
    EXPECT_EQ(rows(part, "scale(double)"), (Rows{"main.cpp:4", "other.cpp:2"}));
    EXPECT_EQ(rows(part, "(anonymous namespace)::Local::get(geometry::Box<int>&) const"), Rows{"main.cpp:5"});
}

INSTANTIATE_TEST_SUITE_P(Compilers, Lines,
                         testing::Values("g++ -gdwarf-4", "g++ -gdwarf-5", "g++ -gdwarf-2 -fuse-ld=gold",
                                         "g++ -g -gdwarf64", "clang++ -gdwarf-4",
                                         "clang++ -gdwarf-5 -fuse-ld=lld"));

TEST_F(Lines, OfTheStandardLibraryAgreeWithAddr2line) {
    write("main.cpp", kStandardLibrary);
    for (const std::string version : {"4", "5"}) {
        run("g++ -O2 main.cpp -o app -gdwarf-" + version);
        // With DWARF 5, that of binutils 2.40 gives some lines of headers to the main file.
        expect_as(version == "4" ? "addr2line" : "llvm-addr2line", collect("app", code_of("app")));
    }
}

TEST_F(Lines, AreTheSameHoweverTheDebugInformationIsPacked) {
    build("g++ -g");
    run("cp app plain");
    const std::vector<uint64_t> code = code_of("app");
    const std::vector<std::string> expected = test::spell(collect("app", code));
    for (const std::string packing : {
             "objcopy --compress-debug-sections=zlib app",
             "objcopy --compress-debug-sections=zlib-gnu app",
             "objcopy --compress-debug-sections=zstd app",
             "objcopy --remove-section .debug_aranges app",
             "objcopy --only-keep-debug app app.dbg && strip app && objcopy --add-gnu-debuglink=app.dbg app",
             "cp app twin && dwz -m common app twin && readelf -S app | grep -q debugaltl",
             "g++ -O2 -g -gsplit-dwarf -Iinclude main.cpp other.cpp -o app",
             "g++ -O2 -gdwarf-4 -gsplit-dwarf -Iinclude main.cpp other.cpp -o app",
         }) {
        run("cp plain app && " + packing);
        EXPECT_TRUE(test::spell(collect("app", code)) == expected) << packing;
    }
}

TEST_F(Lines, AreTheSameFromAPackageAsFromItsSplitFiles) {
    for (const auto& [compiler, packer] : {std::pair{"g++ -gdwarf-4", "dwp -e app"},
                                           std::pair{"clang++ -gdwarf-4", "llvm-dwp -e app -o app.dwp"},
                                           std::pair{"clang++ -gdwarf-5", "llvm-dwp -e app -o app.dwp"}}) {
        build(std::string(compiler) + " -gsplit-dwarf");
        const std::vector<std::string> whole = test::spell(collect("app", code_of("app")));
        run(std::string(packer) + " && rm *.dwo");
        EXPECT_TRUE(test::spell(collect("app", code_of("app"))) == whole) << compiler;

        run("mkdir -p kept && mv app.dwp kept");
        EXPECT_TRUE(test::spell(collect("app", code_of("app"))) != whole) << compiler;
        EXPECT_TRUE(test::spell(finalize_again({*this / "kept"})) == whole) << compiler;
    }
}

TEST_F(Lines, SurviveSeededDamageToAPackageAndTakeNothingFromAnotherPrograms) {
    build("g++ -gdwarf-4 -gsplit-dwarf");
    run("dwp -e app && rm *.dwo");
    const std::string sound = read("app.dwp");
    const std::vector<uint64_t> code = code_of("app");
    std::mt19937_64 random(1);
    for (int round = 0; round < 40; ++round) {
        std::string bytes = sound;
        // The index and the section headers come last.
        for (int count = 0; count < 4; ++count)
            bytes[bytes.size() - 1 - random() % (round % 2 == 0 ? 1024 : bytes.size())] =
                static_cast<char>(random());
        write("app.dwp", bytes);
        const result::Part part = collect("app", code);
        for (const result::Function& function : part.functions) ASSERT_NE(function.name, "") << round;
    }
    write("app.dwp", sound);
    write("main.cpp", "int main() {}");
    run("g++ -gdwarf-4 -gsplit-dwarf main.cpp -o app && rm *.dwo");
    collect("app", code_of("app"));
    finalize_again();
    ASSERT_EQ(outcome.warnings.size(), 1U);
    EXPECT_NE(outcome.warnings[0].find("app.dwp"), std::string::npos);
}

TEST_F(Lines, GainInlinedFunctionsOnceAMissingFileIsBackAndKeepThem) {
    for (const auto& [options, file] :
         {std::pair{"-gsplit-dwarf", "app-main.dwo"}, std::pair{"", "common"}}) {
        build(std::string("g++ -g ") + options);
        if (*options == '\0') run("cp app twin && dwz -m common app twin");
        const std::vector<std::string> whole = test::spell(collect("app", code_of("app")));
        // Another program's file is in its place.
        run(fmt::format("mv {0} kept && cp app-other.dwo {0}", file));
        EXPECT_TRUE(test::spell(collect("app", code_of("app"))) != whole);
        finalize_again();
        ASSERT_EQ(outcome.warnings.size(), 1U);
        EXPECT_NE(outcome.warnings[0].find(file), std::string::npos);

        run(fmt::format("mv kept {}", file));
        EXPECT_TRUE(test::spell(finalize_again()) == whole) << file;
        run(fmt::format("rm {}", file));
        EXPECT_TRUE(test::spell(finalize_again()) == whole) << file;
    }
}

TEST_F(Lines, FallToTheOuterFunctionWhereASupplementaryFileIsNotRead) {
    build("g++ -g");
    std::vector<std::string> expected = test::spell(collect("app", code_of("app")));
    for (std::string& chain : expected) {
        if (const size_t first = chain.find(" | "); first != std::string::npos) {
            chain.erase(first, chain.rfind(" | ") - first);
        }
    }
    run("cp app twin && dwz --dwarf-5 -m common app twin");
    EXPECT_TRUE(test::spell(collect("app", code_of("app"))) == expected);
}

TEST_F(Lines, OfAFunctionThatTheLinkerDroppedDoNotShadowRealCode) {
    std::string source = "volatile int v;\nint main(void) { return v; }\nvoid dropped(void) {\n";
    for (int line = 0; line < 2000; ++line) source += "v++;\n";
    write("a.c", source + "}\n");
    run("gcc -O1 -g -ffunction-sections -Wl,--gc-sections a.c -o app");
    EXPECT_EQ(test::spell(collect("app", {address("app", "main") + 3, address("app", "_start")})),
              (std::vector<std::string>{"main | main a.c:2", "_start"}));
}

TEST_F(Lines, TellApartStaticFunctionsThatLtoRenamed) {
    write("a.c",
          "__attribute__((noipa)) static int f(int x) { return x * 3; }\nint g(int); int main(int n) { "
          "return f(n) + g(n); }");
    write("b.c",
          "\n__attribute__((noipa)) static int f(int x) { return x * 5; }\nint g(int n) { return f(n); }");
    run("gcc -O2 -g -flto a.c b.c -o app");
    const std::vector<uint64_t> starts = addresses("app", "f.lto_priv.*");
    const result::Part part = collect("app", starts);
    EXPECT_EQ(rows(part, "f"), (Rows{"a.c:1", "b.c:2"}));
    EXPECT_EQ(part.functions[part.locations[1].function].start, starts[1]);
}

TEST_F(Lines, OfInlinedCodeJoinTheAliasThatIsShown) {
    write("a.c", R"(int rand(void);
        __attribute__((always_inline)) inline int __libc_draw(void) { return rand() * 3; }
        extern int __libc_draw(void);
        int draw(void) __attribute__((alias("__libc_draw")));
        int main(void) { return __libc_draw() + 1; })");
    run("gcc -O2 -g a.c -o app");
    const result::Part part = collect("app", code_of("app"));
    EXPECT_EQ(rows(part, "draw"), Rows{"a.c:2"});
    EXPECT_EQ(rows(part, "__libc_draw"), Rows{});
}

TEST_F(Lines, SurviveSeededDamageToAnyPartOfTheFile) {
    build("g++ -g", "plain");
    run("objcopy --compress-debug-sections plain packed && strip plain -o stripped");
    std::vector<uint64_t> code{0, UINT64_MAX, section("plain", ".plt")[0] + 16};
    for (const uint64_t address : code_of("plain")) {
        if (address % 16 == 0) code.push_back(address);
    }
    const std::string originals[] = {read("plain"), read("plain"), read("packed"), read("stripped")};
    const char* asked = std::getenv("SEPIA_DAMAGE_ROUNDS");
    std::mt19937_64 random(1);
    std::set<bool> had_problem;
    for (int round = 0; round < (asked != nullptr ? std::stoi(asked) : 300); ++round) {
        std::string bytes = originals[round % 4];
        const size_t region = round % 3 == 0 ? 2048 : bytes.size();  // The headers lie at both ends.
        for (uint64_t count = 1 + random() % 40; count > 0; --count) {
            const size_t at = random() % region;
            bytes[round % 2 == 0 ? at : bytes.size() - 1 - at] =
                static_cast<char>(random() % 2 == 0 ? random() : 0xff);
        }
        if (round % 23 == 0) bytes.resize(random() % bytes.size());
        write("app", bytes);
        const result::Part part = collect("app", code);
        for (const result::Function& function : part.functions) ASSERT_NE(function.name, "") << round;
        had_problem.insert(!part.modules[0].problem.empty());
    }
    EXPECT_EQ(had_problem.size(), 2U);
}

}  // namespace
}  // namespace sepia::finalize
