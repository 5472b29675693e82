#include "common/symbols/kernel_symbols.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "common/symbols/symbol_table.h"
#include "tests/common/elf/workshop.h"

namespace sepia::symbols {
namespace {

constexpr std::string_view kKallsyms =
    "0000000000000000 A fixed_percpu_data\n"
    "ffffffff81000000 T _text\n"
    "ffffffff81000000 T startup_64\n"
    "ffffffff81000100 T __sched_text_start\n"
    "ffffffff81000100 t __schedule\n"
    "ffffffff810001f0 t __pfx_show\n"
    "ffffffff81000200 t show\n"
    "ffffffff81000300 t show\n"
    "ffffffff81000400 t __schedule.cold\n"
    "not a line\n"
    "ffffffff81000500 T _etext\n"
    "ffffffff82000000 D jiffies\n"
    "ffffffffc0002100 t ext4_write\t[ext4]\n"
    "ffffffffc0002000 t ext4_read\t[ext4]\n"
    "ffffffffc0002200 d ext4_table\t[ext4]\n"
    "ffffffffc0100000 t bpf_prog_1_filter\t[bpf]";

std::string describe(KernelSymbols& kernel, uint64_t address) {
    const auto place = kernel.find(address);
    if (!place) return "none";
    return fmt::format("{}+{:x} {} from {:x}", place->module, place->offset, place->function->full_name,
                       place->function->start);
}

TEST(Kallsyms, GivesOffsetsWithinEachModule) {
    const test::Workshop shop;
    shop.write("kallsyms", kKallsyms);
    KernelSymbols kernel(shop / "kallsyms");
    EXPECT_EQ(describe(kernel, 0xffffffff81000010), "vmlinux+10 startup_64 from 0");
    EXPECT_EQ(describe(kernel, 0xffffffff81000110), "vmlinux+110 __schedule from 100");
    EXPECT_EQ(describe(kernel, 0xffffffff81000410), "vmlinux+410 __schedule from 100");
    EXPECT_EQ(describe(kernel, 0xffffffffc0002108), "ext4+108 ext4_write from 100");
    EXPECT_EQ(describe(kernel, 0xffffffff81000310), "vmlinux+310 show [at 0x300] from 300");
    EXPECT_EQ(describe(kernel, 0xffffffffc0100008), "bpf+8 bpf_prog_1_filter from 0");
    for (const uint64_t outside :
         {0xffffffff81000500, 0xffffffffc0002200, 0xffffffffc0900000, uint64_t{16}}) {
        EXPECT_EQ(describe(kernel, outside), "none");
    }
    EXPECT_EQ(kernel.problem(), "");
}

TEST(Kallsyms, NamesFromTheCacheWhereverTheKernelLiesNow) {
    const test::Workshop shop;
    const cache::Cache cache(shop / "cache");
    shop.write("first", kKallsyms);
    KernelSymbols first(shop / "first", cache, {"kernel", "modules"});
    ASSERT_EQ(describe(first, 0xffffffffc0002108), "ext4+108 ext4_write from 100");
    if (!cache.find("kernel")) GTEST_SKIP() << "the directory for temporary files is not on a local disk";

    shop.write("same", "ffffffff81000000 T _text\nffffffffc0100000 t bpf_prog_2_other\t[bpf]");
    KernelSymbols same(shop / "same", cache, {"kernel", "modules"});
    EXPECT_EQ(describe(same, 0xffffffffc0002108), "ext4+108 ext4_write from 100");
    EXPECT_EQ(describe(same, 0xffffffffc0100008), "bpf+8 bpf_prog_2_other from 0");

    shop.write("moved", "ffffffff9a200000 T _text\n");
    KernelSymbols moved(shop / "moved", cache, {"kernel", "other modules"});
    EXPECT_EQ(describe(moved, 0xffffffff9a200410), "vmlinux+410 __schedule from 100");
    EXPECT_EQ(describe(moved, 0xffffffff9a200310), "vmlinux+310 show [at 0x300] from 300");
    EXPECT_EQ(describe(moved, 0xffffffffc0002108), "none");

    shop.write("hidden", "0000000000000000 T _text\n");
    KernelSymbols hidden(shop / "hidden", cache, {"kernel", "modules"});
    EXPECT_EQ(describe(hidden, 0x410), "none");
}

// The table names a function from a few related symbols. One that sees them all is the oracle.
TEST(Kallsyms, NamesAsATableOfAllTheSymbolsDoes) {
    std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
    const char* suffixes[] = {"", "", "", ".cold", ".part.0", ".isra.0.cold"};
    std::deque<std::string> names;
    SymbolList list;
    KernelTable::Builder builder(0x1000);
    for (uint64_t address = 0x1000; address < 0x9000; address += 16) {
        do {
            names.push_back(fmt::format("{}f{}{}", random() % 4 == 0 ? "__" : "", random() % 500,
                                        suffixes[random() % 6]));
            const bool is_local = random() % 2 == 0;
            builder.add({address, names.back(), "", true, is_local});
            list.symbols.push_back(
                {address, 16, names.back(), 0, is_local ? Binding::local : Binding::global});
        } while (random() % 4 == 0);
    }
    const KernelTable table(builder.finish(), 0x1000);
    SymbolTable whole(std::move(list));
    for (uint64_t address = 0x1000; address < 0x9000; address += 16) {
        const Function expected = whole.function_of(*whole.covering(address));
        ASSERT_EQ(table.function_at(address).full_name, expected.full_name) << address;
        ASSERT_EQ(table.function_at(address).start, expected.start) << address;
    }
}

TEST(Kallsyms, SaysWhenItIsHiddenOrMissing) {
    const test::Workshop shop;
    shop.write("kallsyms", "0000000000000000 T _text\n0000000000000000 T schedule\n");
    for (const auto& [name, words] :
         {std::pair{"kallsyms", "kptr_restrict"}, std::pair{"absent", "No such file"}}) {
        KernelSymbols kernel(shop / name);
        EXPECT_EQ(describe(kernel, 0xffffffff81000010), "none");
        EXPECT_NE(kernel.problem().find(words), std::string::npos) << kernel.problem();
    }
}

}  // namespace
}  // namespace sepia::symbols
