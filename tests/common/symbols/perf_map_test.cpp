#include "common/symbols/perf_map.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>

#include "tests/common/elf/workshop.h"

namespace sepia::symbols {
namespace {

class PerfMaps : public testing::Test, public test::Workshop {
protected:
    std::string name_at(uint64_t address) {
        map_.refresh();
        const PerfMap::Entry* entry = map_.find(address);
        return entry != nullptr ? entry->name : "none";
    }

    PerfMap map_{*this / "map", nullptr, std::nullopt};
};

TEST_F(PerfMaps, ReadWhatJitsWriteAndPassOverDamage) {
    write("map",
          "\xEF\xBB\xBF"
          "1000 10 LazyCompile:*f a.js:1\r\n\r\n0x2000\t0X1A  void A.b(int, long) \n"
          "3000 zz bad\n3000 10\n3000 0 empty\nffffffffffffffff 4000 wraps\n3000 10 " +
              std::string(PerfMap::kLongestLine, 'x') + "\n4000 10 last\n");
    EXPECT_EQ(name_at(0x100f), "LazyCompile:*f a.js:1");
    EXPECT_EQ(name_at(0x1010), "none");
    EXPECT_EQ(name_at(0x2019), "void A.b(int, long)");
    EXPECT_EQ(name_at(0x3000), "none");
    EXPECT_EQ(name_at(0x4000), "last");
}

TEST_F(PerfMaps, WaitForTheEndOfALineUntilTheWriterHasGone) {
    EXPECT_EQ(name_at(0x1000), "none");
    write("map", "1000 10 ha");
    EXPECT_EQ(name_at(0x1000), "none");
    run("printf 'lf\\n2000 10 unended' >> map");
    EXPECT_EQ(name_at(0x1000), "half");
    map_.finish();
    EXPECT_EQ(name_at(0x2000), "unended");
}

TEST_F(PerfMaps, StartOverWhenWrittenAnewAndOutliveDeletion) {
    write("map", "1000 10 stale\n");
    EXPECT_EQ(name_at(0x1000), "stale");
    write("map", "2000 10 fresh and longer\n");
    EXPECT_EQ(name_at(0x1000), "none");
    run("rm map");
    EXPECT_EQ(name_at(0x2000), "fresh and longer");
}

TEST_F(PerfMaps, AreNeitherPipesNorLinks) {
    for (const char* plant : {"mkfifo map", "rm map && echo 1000 10 secret > other && ln -s other map"}) {
        run(plant);
        EXPECT_EQ(name_at(0x1000), "none");
        EXPECT_TRUE(map_.problem().ends_with("it is not a regular file"));
    }
}

TEST_F(PerfMaps, OfAnotherUserCountOnlyIfThatIsTheTarget) {
    if (::geteuid() != 0) GTEST_SKIP() << "only root can give a file away";
    run("echo 1000 10 theirs > map && chown 12345 map");
    EXPECT_EQ(name_at(0x1000), "none");
    EXPECT_TRUE(map_.problem().ends_with("it belongs to another user"));
    const os::Descriptor root = os::open_for_reading(path());
    EXPECT_TRUE(PerfMap("/map", &root, 12345).refresh());
}

TEST_F(PerfMaps, GiveEachByteToItsLatestEntryHoweverTheWritesAreCut) {
    EXPECT_TRUE(rc::check([&](const std::vector<std::pair<uint8_t, uint8_t>>& entries, size_t cut) {
        std::array<std::string, 512> expected;
        std::string text;
        for (const auto& [start, size] : entries) {
            const std::string name = fmt::format("f {}", text.size());
            text += fmt::format("{:x} {:x} {}\r\n", start, size, name);
            std::fill_n(expected.begin() + start, size, name);
        }
        PerfMap map(*this / "map", nullptr, std::nullopt);
        for (const size_t size : {cut % (text.size() + 1), text.size()}) {
            write("map", text.substr(0, size));
            map.refresh();
        }
        for (size_t address = 0; address < expected.size(); ++address) {
            RC_ASSERT((map.find(address) != nullptr ? map.find(address)->name : "") == expected[address]);
        }
    }));
}

}  // namespace
}  // namespace sepia::symbols
