// libdw is the judge.
#include "collector/unwind/simple_rules.h"

#include <gtest/gtest.h>
#include <link.h>

#include <numeric>
#include <random>

#include "collector/unwind/cfi_decoder.h"
#include "tests/common/elf/workshop.h"

namespace sepia::unwind {
namespace {

auto fields_of(const FrameRule& rule) {
    return std::tuple(rule.kind, rule.base, rule.offset, rule.saved, rule.general);
}

struct Agreement {
    size_t by_us = 0;
    size_t by_libdw = 0;  // Simple ones.
};

Agreement compare_rules(const elf::ElfFile& file, const std::vector<uint64_t>& addresses) {
    const SimpleRules ours(file);
    CfiDecoder judge(file, {});
    Agreement found;
    for (const uint64_t address : addresses) {
        const auto rule = ours.find(ElfAddress{address});
        const FrameRule expected = judge.ask_libdw(ElfAddress{address}).value_or(FrameRule{});
        found.by_us += rule ? 1 : 0;
        found.by_libdw += expected.kind == FrameRule::Kind::simple ? 1 : 0;
        EXPECT_EQ(fields_of(rule.value_or(expected)), fields_of(expected)) << std::hex << address;
    }
    return found;
}

TEST(SimpleRules, AreLibdwsInThisProgramsLibraries) {
    std::vector<std::string> paths;
    ::dl_iterate_phdr(
        [](dl_phdr_info* library, size_t, void* found) {
            if (library->dlpi_name[0] == '/')
                static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
            return 0;
        },
        &paths);
    std::mt19937_64 random(1);
    Agreement all;
    for (const std::string& path : paths) {
        SCOPED_TRACE(path);
        const elf::ElfFile file(elf::open_image(path));
        const GElf_Shdr& text = file.find_section(".text")->header;
        std::vector<uint64_t> addresses(2000);
        for (uint64_t& address : addresses) address = text.sh_addr + random() % text.sh_size;
        const Agreement found = compare_rules(file, addresses);
        all = {all.by_us + found.by_us, all.by_libdw + found.by_libdw};
    }
    EXPECT_GT(all.by_libdw, 4000U);
    EXPECT_GT(all.by_us, all.by_libdw * 9 / 10);
}

TEST(SimpleRules, AreLibdwsOrLeftToItWhateverTheDirectives) {
    constexpr const char* kDirectives[] = {
        "nop",
        "nop",
        ".skip 70, 0x90",
        ".skip 300, 0x90",
        ".cfi_adjust_cfa_offset 8",
        ".cfi_def_cfa rbp, 16",
        ".cfi_def_cfa_register rbx",
        ".cfi_offset rbx, -24",
        ".cfi_offset r15, -40000",
        ".cfi_offset rbp, 0",
        ".cfi_offset rbp, 16",
        ".cfi_offset rip, -16",
        ".cfi_offset rsp, -32",
        ".cfi_offset rax, -48",
        ".cfi_restore rbx",
        ".cfi_restore rip",
        ".cfi_register r12, rdi",
        ".cfi_undefined rip",
        ".cfi_same_value rbx",
        ".cfi_signal_frame",
        ".cfi_escape 0x2e, 16",
        ".cfi_val_offset r13, -16",
        ".cfi_remember_state; .cfi_offset r14, -56; .cfi_def_cfa_offset 64; nop; .cfi_restore_state; nop"};
    std::mt19937 random(1);
    std::string source = ".text\n";
    for (int function = 0; function < 300; ++function) {
        source += ".cfi_startproc\nnop\n";
        for (int line = 0; line < 6; ++line)
            source.append(kDirectives[random() % std::size(kDirectives)]).append("\n");
        source += "ret\n.cfi_endproc\nint3\n";
    }
    const test::Workshop workshop;
    workshop.write("a.s", source);
    workshop.run("gcc -nostdlib -shared -Wa,--noexecstack -Wl,--eh-frame-hdr a.s -o a.so");
    const elf::ElfFile file(workshop.image("a.so"));
    const GElf_Shdr& text = file.find_section(".text")->header;
    std::vector<uint64_t> addresses(text.sh_size + 2);
    std::iota(addresses.begin(), addresses.end(), text.sh_addr - 1);
    const Agreement found = compare_rules(file, addresses);
    EXPECT_GT(found.by_us, 1000U);
    EXPECT_LT(found.by_us, found.by_libdw);
}

}  // namespace
}  // namespace sepia::unwind
