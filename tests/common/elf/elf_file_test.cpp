#include "common/elf/elf_file.h"

#include <gtest/gtest.h>

#include "tests/common/elf/workshop.h"
#include "tests/support/error_of.h"

namespace sepia::elf {
namespace {

class ElfFiles : public testing::TestWithParam<const char*>, public test::Workshop {
protected:
    void build(const std::string& options) {
        write("a.c", "int data = 7; void _start(void) { for (;;) ++data; }");
        run("gcc -nostdlib -Wl,--build-id=0x0123abcd a.c -o a " + options);
    }
};

TEST_P(ElfFiles, TurnOffsetsIntoAddressesAsReadelfDoes) {
    build(GetParam());
    const auto text = section("a", ".text");
    for (const SharedImage& bytes : {image("a"), std::make_shared<const Image>(read("a"), "memory")}) {
        const ElfFile file(bytes);
        EXPECT_EQ(file.address_of(FileOffset{text[1] + 1}), ElfAddress{text[0] + 1});
        EXPECT_EQ(file.offset_of(ElfAddress{text[0] + 1}), FileOffset{text[1] + 1});
        EXPECT_EQ(file.read(ElfAddress{text[0]}, 4), read("a").substr(text[1], 4));
        EXPECT_FALSE(file.address_of(FileOffset{bytes->size()}));
        EXPECT_EQ(raw(file.entry()), address("a", "_start"));
        EXPECT_EQ(file.build_id(), "0123abcd");
        EXPECT_EQ(file.is_64_bit(), !std::string_view(GetParam()).starts_with("-m32"));
        EXPECT_TRUE(file.has_section(".text"));
        EXPECT_FALSE(file.has_section(".debug_info"));
    }
}

INSTANTIATE_TEST_SUITE_P(Linkers, ElfFiles,
                         testing::Values("-fuse-ld=bfd -no-pie", "-fuse-ld=gold", "-fuse-ld=lld",
                                         "-fuse-ld=mold", "-m32 -static"));

TEST_F(ElfFiles, KeepTheirBuildIdWhenTheSectionHeadersAreCutOff) {
    build("");
    run("truncate -s -100 a");
    const ElfFile file(image("a"));
    EXPECT_TRUE(file.sections_damaged());
    EXPECT_EQ(file.build_id(), "0123abcd");
}

TEST_F(ElfFiles, AreRefusedWithTheReason) {
    build("");
    const auto refusal = [](const std::string& bytes) {
        return test::error_of([&] { const ElfFile file(std::make_shared<const Image>(bytes, "x")); });
    };
    std::string for_arm = read("a");
    for_arm[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_AARCH64);
    EXPECT_EQ(refusal("#!/bin/sh\n"), "x is not an ELF file");
    EXPECT_EQ(refusal(for_arm), "x is not an x86 program");
    EXPECT_EQ(refusal(read("a").substr(0, 100)), "x is damaged: its program headers cannot be read");
}

TEST(Images, OutliveDeletionAndNoticeOverwriting) {
    const test::Workshop shop;
    shop.run("echo one > deleted; echo one > changed; mkfifo pipe");
    const SharedImage deleted = shop.image("deleted");
    const SharedImage changed = shop.image("changed");
    shop.run("rm deleted; echo other > changed");
    std::byte bytes[4];
    EXPECT_TRUE(deleted->read(FileOffset{0}, bytes));
    EXPECT_FALSE(deleted->read(FileOffset{1}, bytes));
    EXPECT_FALSE(deleted->overwritten());
    EXPECT_TRUE(changed->overwritten());
    EXPECT_FALSE(shop.image("pipe"));
}

}  // namespace
}  // namespace sepia::elf
