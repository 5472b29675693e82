// The assembler encodes the instructions, so these hold on any CPU. The figures are from Intel's manual.
#include <gtest/gtest.h>

#include "arch/instructions.h"
#include "arch/moving.h"
#include "arch/operations.h"

#define ASSEMBLED(text)                                               \
    [] {                                                              \
        const char* code = nullptr;                                   \
        asm(".pushsection .rodata; 1: .intel_syntax noprefix; " text  \
            "; .att_syntax; .skip 15; .popsection; lea 1b(%%rip), %0" \
            : "=r"(code));                                            \
        return std::string_view(code, kLongestInstruction);           \
    }()

namespace sepia::arch {
namespace {

using enum NumberKind;

// Its kind, operations, width, and bytes loaded and stored.
using Work = std::tuple<NumberKind, int, int, int, int>;

Work work_of(std::string_view code) {
    const Operation operation = operation_of(code);
    return {operation.kind, operation.operations, operation.vector_bits, operation.bytes_loaded,
            operation.bytes_stored};
}

std::string counting_before(std::string_view code) {
    CodeWriter writer;
    writer.add_amount_before(decode_movable(code, 0), code, 2);
    const std::string bytes = writer.finish().bytes;
    std::string text;
    for (const MachineInstruction& instruction : decode_instructions(bytes, 0, true))
        text += instruction_text(std::string_view(bytes).substr(instruction.address), 0, true) + "; ";
    return text;
}

TEST(Operations, EachLaneCountsAndAFusedOneTwice) {
    EXPECT_EQ(work_of(ASSEMBLED("addsd xmm0, [rax]")), Work(double_precision, 1, 0, 8, 0));
    EXPECT_EQ(work_of(ASSEMBLED("mulps xmm0, xmm1")), Work(single, 4, 128, 0, 0));
    EXPECT_EQ(work_of(ASSEMBLED("vfmadd231sd xmm0, xmm1, xmm2")), Work(double_precision, 2, 0, 0, 0));
    EXPECT_EQ(work_of(ASSEMBLED("vfnmadd213pd ymm0, ymm1, [rax]")), Work(double_precision, 8, 256, 32, 0));
    EXPECT_EQ(work_of(ASSEMBLED("vfmadd132ps zmm0, zmm1, [rax]")), Work(single, 32, 512, 64, 0));
    EXPECT_EQ(work_of(ASSEMBLED("vaddpd zmm0, zmm1, qword ptr [rax]%{1to8%}")),
              Work(double_precision, 8, 512, 8, 0));
    EXPECT_EQ(work_of(ASSEMBLED("vpaddd zmm0, zmm1, zmm2")), Work(integer, 16, 512, 0, 0));
    EXPECT_EQ(work_of(ASSEMBLED("fmul qword ptr [rax]")), Work(extended, 1, 0, 8, 0));
}

TEST(Operations, MovesHaveBytesAndNoArithmetic) {
    EXPECT_EQ(work_of(ASSEMBLED("vmovupd [rax]%{k1%}, zmm0")), Work(none, 0, 512, 0, 64));
    EXPECT_EQ(work_of(ASSEMBLED("vgatherdpd zmm0%{k1%}, [rax+ymm1*8]")), Work(none, 0, 512, 64, 0));
    EXPECT_EQ(work_of(ASSEMBLED("vbroadcastsd zmm0, qword ptr [rax]")), Work(none, 0, 0, 8, 0));
    EXPECT_EQ(work_of(ASSEMBLED("push qword ptr [rax]")), Work(none, 0, 0, 8, 8));
    EXPECT_EQ(work_of(ASSEMBLED("add [rax], ecx")), Work(integer, 1, 0, 4, 4));
    for (const std::string_view code : {ASSEMBLED("prefetcht0 [rax]"), ASSEMBLED("nop dword ptr [rax]"),
                                        ASSEMBLED("xor eax, eax"), ASSEMBLED("vxorpd ymm0, ymm0, ymm0")})
        EXPECT_EQ(work_of(code), Work(none, 0, 0, 0, 0));
}

TEST(Operations, OnlyTheLanesOfAMaskAreAddedUp) {
    const auto counts_with = [](std::string_view code, const std::string& expected) {
        const std::string text = counting_before(code);
        EXPECT_NE(text.find(expected + "popcnt rax, rax; add gs:[0x10], rax"), std::string::npos) << text;
    };
    counts_with(ASSEMBLED("vaddpd zmm0%{k3%}, zmm1, zmm2"), "kmovw eax, k3; and eax, 0xff; ");
    counts_with(ASSEMBLED("vmovups [rax]%{k1%}, zmm0"), "kmovw eax, k1; ");
    counts_with(ASSEMBLED("vaddsd xmm0%{k2%}, xmm1, xmm2"), "kmovw eax, k2; and eax, 0x1; ");
    counts_with(ASSEMBLED("vmovdqu16 zmm0%{k7%}%{z%}, [rax]"), "kmovd eax, k7; ");
    counts_with(ASSEMBLED("vmovdqu8 [rax]%{k1%}, zmm16"), "kmovq rax, k1; ");
    counts_with(ASSEMBLED("vmaskmovpd ymm0, ymm9, [rax]"), "vmovmskpd eax, ymm9; and eax, 0xf; ");
    counts_with(ASSEMBLED("vpgatherqd xmm0, [rax+ymm1*4], xmm2"), "vmovmskps eax, xmm2; and eax, 0xf; ");
    EXPECT_EQ(decode_movable(ASSEMBLED("vaddpd zmm0, zmm1, zmm2"), 0).amount, Amount::fixed);
}

}  // namespace
}  // namespace sepia::arch
