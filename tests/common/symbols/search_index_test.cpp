#include "common/symbols/search_index.h"

#include <gtest/gtest.h>

#include "tests/common/elf/workshop.h"

namespace sepia::symbols {
namespace {

TEST(SearchDirectories, AreReadRecursivelyPastLoopsAndPipesAndWithinLimits) {
    const test::Workshop shop;
    shop.run(
        "mkdir -p a/b && ln -s .. a/loop && mkfifo a/pipe && printf '\\177ELF' > a/cut && "
        "gcc -shared -nostdlib -xc /dev/null -Wl,--build-id=0xabcd1234 -o a/b/lib");
    const std::vector<std::string> found{shop / "a/b/lib"};
    const SearchIndex index({shop.path()});
    EXPECT_EQ(index.find("abcd1234", ""), found);
    EXPECT_EQ(index.find("", "lib"), found);
    EXPECT_TRUE(index.find("", "cut").empty());
    EXPECT_FALSE(index.reached_a_limit());
    EXPECT_TRUE(SearchIndex({shop.path()}, 3).reached_a_limit());

    shop.run("mkdir -p $(seq -s / " + std::to_string(SearchIndex::kDeepest + 1) + ")");
    EXPECT_TRUE(SearchIndex({shop.path()}).reached_a_limit());
}

}  // namespace
}  // namespace sepia::symbols
