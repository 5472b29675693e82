#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "common/symbols/elf_symbols.h"
#include "common/symbols/packed_symbols.h"
#include "common/symbols/unwind_ranges.h"
#include "tests/common/elf/workshop.h"

namespace sepia::symbols {
namespace {

constexpr int kManyFunctions = 8000;

class CachedTables : public testing::Test, public test::Workshop {
protected:
    void SetUp() override { ::setenv("SEPIA_CACHE", (*this / "cache").c_str(), 1); }
    void TearDown() override { ::unsetenv("SEPIA_CACHE"); }

    // With the same build id each time, and in the same inode.
    void link(std::string_view prefix, int bytes) {
        std::string source = ".file \"unit.c\"\n.text\n";
        for (int number = 0; number < kManyFunctions; ++number) {
            source += fmt::format(
                "{2}\n.type {0}, @function\n{0}: .cfi_startproc\n.skip {1}\n.cfi_endproc\n.size {0}, {1}\n",
                fmt::format("{}{}", prefix, number), bytes,
                number % 2 == 0 ? "" : fmt::format(".globl {}{}", prefix, number));
        }
        write("a.s", source);
        run("gcc -nostdlib -shared -Wa,--noexecstack -Wl,--build-id=0x1234 a.s -o new && cat new >a.so");
    }

    // Each function's name, source, and extent by its symbol and by its unwind entry.
    std::vector<std::string> functions(size_t& from_cache) const {
        const elf::ElfFile file(image("a.so"));
        SymbolList list;
        read_symbols(file, SHT_SYMTAB, list);
        read_symbols(file, SHT_DYNSYM, list);
        from_cache = list.owners.size();
        const UnwindRanges ranges(file);
        std::vector<std::string> found;
        for (const Symbol& symbol : list.symbols) {
            const AddressRange range = ranges.covering(symbol.start).value_or(AddressRange{});
            found.push_back(fmt::format("{} '{}' {} {}", symbol.name, list.units[symbol.unit], symbol.size,
                                        range.end - symbol.start));
        }
        return found;
    }
};

TEST_F(CachedTables, GiveWhatTheFileGivesUntilItChanges) {
    link("first", 3);
    size_t from_cache = 0;
    const std::vector<std::string> cold = functions(from_cache);
    ASSERT_EQ(cold.size(), size_t{kManyFunctions + kManyFunctions / 2});
    EXPECT_EQ(cold[0], "first0 'unit.c' 3 3");
    EXPECT_EQ(cold.back(), "first7999 '' 3 3");
    EXPECT_EQ(from_cache, 0U);
    if (run("ls cache 2>/dev/null || true").empty()) GTEST_SKIP() << "no cache can be kept in " << path();
    EXPECT_EQ(run("ls cache | cut -d- -f1 | xargs"), "ranges1 symbols1 symbols1\n");
    EXPECT_EQ(functions(from_cache), cold);
    EXPECT_EQ(from_cache, 2U);

    link("other", 5);
    EXPECT_EQ(functions(from_cache)[0], "other0 'unit.c' 5 5");
}

TEST(PackedSymbols, AreRefusedWhenCutShort) {
    SymbolList list{
        .symbols = {{16, 4, "f", 1, Binding::weak, SymbolKind::resolver, true}, {32, 0, "label"}}};
    list.units.emplace_back("f.c");
    const std::string bytes = pack_symbols(list);
    EXPECT_EQ(pack_symbols(unpack_symbols(bytes).value()), bytes);
    for (size_t size = 0; size < bytes.size(); ++size)
        EXPECT_FALSE(unpack_symbols(std::string_view(bytes).substr(0, size))) << size;
}

}  // namespace
}  // namespace sepia::symbols
