// Machine code, written out here so that no compiler's choice changes the answers.
#include "arch/loop_shape.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "arch/code_signs.h"
#include "arch/instructions.h"

// The bytes of some assembly, in which "9b" is its start.
#define CODE(text)                                                                                          \
    [] {                                                                                                    \
        const char* start = nullptr;                                                                        \
        const char* end = nullptr;                                                                          \
        asm("lea 9f(%%rip), %0\nlea 8f(%%rip), %1\n.pushsection .rodata\n.intel_syntax noprefix\n9:\n" text \
            "\n8:\n.att_syntax\n.popsection"                                                                \
            : "=r"(start), "=r"(end));                                                                      \
        return std::string_view(start, end);                                                                \
    }()

#define COUNTED(step) "; add rax, " #step "; cmp rax, rcx; jne 9b"

namespace sepia::arch {
namespace {

LoopShape shape_of(std::string_view code) {
    std::vector<PlacedCode> turn;
    for (const MachineInstruction& instruction : decode_instructions(code, 0, true))
        turn.push_back({instruction.address, code.substr(instruction.address, instruction.size)});
    return shape_of_loop(turn);
}

TEST(LoopShape, AScalarTriadHasIndependentTurns) {
    const LoopShape shape = shape_of(CODE(
        "movsd xmm1, [rsi+rax*8]; mulsd xmm1, xmm0; addsd xmm1, [rdx+rax*8]; movsd [rdi+rax*8], xmm1" COUNTED(
            1)));
    EXPECT_TRUE(shape.has_independent_turns());
    EXPECT_EQ(shape.carried, Carried::nothing);
    EXPECT_EQ(shape.floating_operations, 2U);
    EXPECT_EQ(shape.integer_operations, 0U);
    EXPECT_EQ(shape.vector_bits, 0U);
    EXPECT_EQ(shape.streamed_bytes, 24U);
    EXPECT_FALSE(shape.leaping);
}

TEST(LoopShape, AnUnrolledVectorLoopTakesItsArrayWhole) {
    const LoopShape shape =
        shape_of(CODE("vaddps zmm1, zmm0, [rax]; vmovups [rax], zmm1; vaddps zmm1, zmm0, [rax+64];"
                      "vmovups [rax+64], zmm1" COUNTED(128)));
    EXPECT_TRUE(shape.has_independent_turns());
    EXPECT_EQ(shape.vector_bits, 512U);
    EXPECT_EQ(shape.streamed_bytes, 128U);
}

TEST(LoopShape, ASumIsToldFromARecurrence) {
    EXPECT_EQ(shape_of(CODE("addsd xmm0, [rax]" COUNTED(8))).carried, Carried::floating_sum);
    EXPECT_EQ(shape_of(CODE("add edx, [rax]" COUNTED(4))).carried, Carried::integer_sum);
    EXPECT_EQ(shape_of(CODE("vfmadd231sd xmm0, xmm1, [rax]" COUNTED(8))).carried, Carried::floating_sum);
    EXPECT_EQ(shape_of(CODE("movsd xmm0, [rdi]; addsd xmm0, [rax]; movsd [rdi], xmm0" COUNTED(8))).carried,
              Carried::floating_sum);
    EXPECT_EQ(shape_of(CODE("vfmadd213sd xmm0, xmm1, [rax]" COUNTED(8))).carried, Carried::recurrence);
    EXPECT_EQ(shape_of(CODE("xor dl, [rax]; imul edx, edx, 31" COUNTED(1))).carried, Carried::recurrence);
    EXPECT_EQ(shape_of(CODE("addsd xmm0, [rax]; movsd [rax], xmm0" COUNTED(8))).carried, Carried::recurrence);
    EXPECT_EQ(shape_of(CODE("lea rsi, [rdx+rdi]; mov rdi, rdx; mov rdx, rsi" COUNTED(1))).carried,
              Carried::recurrence);
}

TEST(LoopShape, WhatTheLastTurnStoredIsARecurrenceButWhatItLoadedIsNot) {
    EXPECT_EQ(shape_of(CODE("movsd xmm0, [rax-8]; mulsd xmm0, xmm1; movsd [rax], xmm0" COUNTED(8))).carried,
              Carried::recurrence);
    EXPECT_EQ(
        shape_of(
            CODE("movapd xmm2, xmm1; movsd xmm1, [rsi+rax]; addsd xmm2, xmm1; movsd [rdi+rax], xmm2" COUNTED(
                8)))
            .carried,
        Carried::nothing);
}

TEST(LoopShape, SearchesGathersAndAtomicsAreIrregular) {
    EXPECT_FALSE(shape_of(CODE("add rax, 1; cmp byte ptr [rax], 0; jne 9b")).is_regular);
    EXPECT_FALSE(shape_of(CODE("mov edx, [rax]; addsd xmm0, [rsi+rdx*8]" COUNTED(4))).is_regular);
    EXPECT_FALSE(shape_of(CODE("addsd xmm0, [rax+8]; mov rax, [rax]; test rax, rax; jne 9b")).is_regular);
    EXPECT_FALSE(shape_of(CODE("lock add dword ptr [rax], 1" COUNTED(4))).is_regular);
    EXPECT_FALSE(shape_of(CODE("mov rax, rsi; imul rdi; mov [r8+rsi*8], rdx; inc rsi; cmp rsi, rcx; jne 9b"))
                     .is_regular);
    EXPECT_FALSE(shape_of(CODE("crc32 rdx, qword ptr [rax]" COUNTED(8))).is_regular);
}

TEST(LoopShape, AColumnLeaps) {
    EXPECT_EQ(shape_of(CODE("addsd xmm0, [rax]" COUNTED(4096))).leap, 4096U);
    const LoopShape shape =
        shape_of(CODE("movsd xmm1, [rax]; mulsd xmm1, [rdx]; add rdx, rsi; addsd xmm0, xmm1" COUNTED(8)));
    EXPECT_EQ(shape.leaping, 1U);
    EXPECT_FALSE(shape.leap);
}

TEST(LoopShape, KnowsWhichDivisorStaysTheSame) {
    const LoopShape shape =
        shape_of(CODE("movsd xmm1, [rax]; divsd xmm1, xmm0; divsd xmm1, [rax]" COUNTED(8)));
    EXPECT_EQ(shape.divisions_by_invariant, std::vector<size_t>{1});
    EXPECT_EQ(division_of(CODE("idiv ecx")), Division::integer);
    EXPECT_EQ(division_of(CODE("vdivps ymm0, ymm0, ymm1")), Division::packed);
    EXPECT_EQ(division_of(CODE("sqrtsd xmm0, xmm0")), Division::none);
}

TEST(CodeSigns, AFramePointerOrAVolatileIsNoSignOfMissingOptimisation) {
    EXPECT_EQ(
        unoptimised_share(CODE("push rbp; mov rbp, rsp; mov [rbp-8], rdi; mov rax, [rbp-8]; pop rbp; ret")),
        0.5);
    EXPECT_FALSE(unoptimised_share(CODE("push rbp; mov rbp, rsp; mov rax, [rdi]; pop rbp; ret")));
    EXPECT_FALSE(unoptimised_share(CODE("mov eax, [rsp-4]; add eax, 1; mov [rsp-4], eax; jmp 9b")));
    EXPECT_FALSE(unoptimised_share(CODE("mov [rsp+8], rdi; add r15, r14; mov rax, [rsp+8]; ret")));
}

TEST(CodeSigns, CopyingIsToldFromFillingAndComparing) {
    EXPECT_TRUE(is_copy_routine(CODE(".rept 8; vmovdqu ymm0, [rsi]; vmovdqu [rdi], ymm0; .endr; ret")));
    EXPECT_FALSE(is_copy_routine(CODE(".rept 8; vmovdqu [rdi], ymm0; .endr; ret")));
    EXPECT_FALSE(
        is_copy_routine(CODE(".rept 8; vpcmpeqb ymm0, ymm1, [rsi]; vmovdqu [rdi], ymm0; .endr; ret")));
}

RC_GTEST_PROP(LoopShape, AnyBytesGiveAnAnswerAboutThemselves, (const std::string& code)) {
    const LoopShape shape = shape_of(code);
    RC_ASSERT(shape.leaping.value_or(0) <= code.size());
    RC_ASSERT(unoptimised_share(code).value_or(0) <= 1);
}

}  // namespace
}  // namespace sepia::arch

#undef CODE
#undef COUNTED
