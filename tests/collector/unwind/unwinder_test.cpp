#include "collector/unwind/unwinder.h"

#include <dwarf.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "collector/unwind/expression.h"

namespace sepia::unwind {
namespace {

using result::StackRoot;
using Kind = FrameRule::Kind;
using Frames = std::vector<RuntimeAddress>;

constexpr RuntimeAddress kStack = 0x7000'0000;
constexpr FrameRule kFramed{Kind::simple, arch::kFramePointer, 16, {0, -16}};

// Each function takes 0x100 bytes and has one rule.
class Program : public testing::Test, public RuleSource {
protected:
    FrameRule rule_at(RuntimeAddress address) override { return functions_[address & ~0xffULL]; }
    CallSite call_before(RuntimeAddress address) override { return call_sites_[address]; }
    bool is_seen_to_set_frame_pointers() override { return sets_frame_pointers_; }

    UserState state(RuntimeAddress instruction, uint64_t frame_pointer = 0) const {
        UserState state{
            .stack_start = kStack, .stack = std::as_bytes(std::span(stack_)), .stack_was_cut = cut_};
        state.registers[arch::kInstructionPointer] = instruction;
        state.registers[arch::kStackPointer] = kStack;
        state.registers[arch::kFramePointer] = frame_pointer;
        return state;
    }

    StackRoot unwind_from(RuntimeAddress instruction, uint64_t frame_pointer = 0) {
        return unwind(state(instruction, frame_pointer), *this, frames_).root;
    }

    std::map<RuntimeAddress, FrameRule> functions_{{0x900, {Kind::outermost}}};
    std::map<RuntimeAddress, CallSite> call_sites_;
    std::vector<uint64_t> stack_;
    bool cut_ = false;
    bool sets_frame_pointers_ = false;
    Frames frames_;
};

TEST_F(Program, ACallThatEndsItsFunctionBelongsToThatFunction) {
    functions_[0x100] = {Kind::simple, arch::kStackPointer, 8};
    functions_[0x200] = {Kind::simple, arch::kStackPointer, 16};
    stack_ = {0x300, 0, 0x910};
    EXPECT_EQ(unwind_from(0x100), StackRoot::complete);
    EXPECT_EQ(frames_, (Frames{0x100, 0x2ff, 0x90f}));
}

TEST_F(Program, ASavedFramePointerIsRestoredForTheCaller) {
    functions_[0x100] = {Kind::simple, arch::kStackPointer, 16, {0, -16}};
    functions_[0x200] = kFramed;
    stack_ = {kStack + 24, 0x210, 0, 0, 0x910};
    EXPECT_EQ(unwind_from(0x110, 0xbad), StackRoot::complete);
}

TEST_F(Program, ARegisterThatTheEpiloguePoppedKeepsItsValue) {
    functions_[0x100] = {Kind::simple, arch::kStackPointer, 8, {0, -16}};
    functions_[0x200] = kFramed;
    stack_ = {0x210, 0, 0x910};
    EXPECT_EQ(unwind_from(0x110, kStack + 8), StackRoot::complete);
}

TEST_F(Program, AStackThatStopsEarlySaysWhy) {
    stack_ = {0x5555};
    functions_[0x100] = {Kind::simple, arch::kStackPointer, 8};
    EXPECT_EQ(unwind_from(0x100), StackRoot::unmapped_code);
    EXPECT_EQ(frames_, Frames{0x100});

    functions_[0x100] = {Kind::simple, arch::kStackPointer, 64};
    EXPECT_EQ(unwind_from(0x100), StackRoot::stack_unreadable);
    cut_ = true;
    EXPECT_EQ(unwind_from(0x100), StackRoot::copy_too_short);

    functions_[0x100] = kFramed;
    EXPECT_EQ(unwind_from(0x100, kStack - 64), StackRoot::bad_unwind_info);
    EXPECT_EQ(unwind_from(0x100, kStack + (1ULL << 32)), StackRoot::other_stack);

    const GeneralRule in_red_zone{.frame_address = {{DW_OP_breg7, static_cast<uint64_t>(-8)}, {DW_OP_deref}}};
    functions_[0x100] = {.kind = Kind::general, .general = &in_red_zone};
    EXPECT_EQ(unwind_from(0x100), StackRoot::below_stack);
}

TEST_F(Program, ASignalFrameThatLeadsToItselfEnds) {
    GeneralRule loop{.frame_address = {{DW_OP_breg7}}, .is_signal_frame = true};
    loop.registers[arch::kInstructionPointer] = {RegisterRule::Kind::value_of, {{DW_OP_const2u, 0x100}}};
    functions_[0x100] = {.kind = Kind::general, .general = &loop};
    EXPECT_EQ(unwind_from(0x100), StackRoot::too_deep);
}

TEST_F(Program, CodeWithoutRulesIsUnwoundByItsFramePointerOnlyWhereThatIsItsOwn) {
    functions_[0x100] = {Kind::missing};
    stack_ = {7, 0, 0x910};
    call_sites_[0x910] = CallSite::calls_other_code;
    EXPECT_EQ(unwind_from(0x110, kStack + 8), StackRoot::complete);

    call_sites_[0x910] = CallSite::calls_described_code;  // Which then jumped here.
    EXPECT_EQ(unwind_from(0x110, kStack + 8), StackRoot::complete);

    call_sites_[7] = CallSite::calls_other_code;  // It has pushed nothing.
    EXPECT_EQ(unwind_from(0x110, kStack + 8), StackRoot::no_unwind_info);
}

TEST_F(Program, AReturnAddressBelowTheFramePointerIsTakenForOldOnlyWhereSuchCodeSetsIt) {
    functions_[0x100] = {Kind::missing};
    stack_ = {0, 0x120, 0, 0x910};
    call_sites_[0x120] = CallSite::unreadable;
    call_sites_[0x910] = CallSite::calls_other_code;
    EXPECT_EQ(unwind_from(0x110, kStack + 16), StackRoot::no_unwind_info);
    sets_frame_pointers_ = true;
    EXPECT_EQ(unwind_from(0x110, kStack + 16), StackRoot::complete);
}

TEST_F(Program, AChainLeadsOffASystemStackAndMarksTheCallerThatItHides) {
    constexpr RuntimeAddress kOtherStack = 0xc000'0000;
    functions_[0x100] = functions_[0x300] = kFramed;
    functions_[0x200] = {Kind::links_stacks, arch::kStackPointer, 8};
    stack_ = {kOtherStack, 0x210};
    EXPECT_EQ(unwind(state(0x110, kStack), *this, frames_, Frames{0x110, 0x210, 0x310, 0x910}).root,
              StackRoot::complete);
    EXPECT_EQ(frames_, (Frames{0x110, 0x20f, kSkippedCallers, 0x30f, 0x90f}));

    EXPECT_EQ(unwind(state(0x110, kStack), *this, frames_, Frames{0x110, 0x555, 0x310, 0x910}).root,
              StackRoot::other_stack);
    EXPECT_EQ(frames_, (Frames{0x110, 0x20f}));
}

TEST_F(Program, AChainIsFollowedOnlyThroughFunctionsThatKeepAFramePointer) {
    functions_[0x100] = {Kind::simple, arch::kStackPointer, 8};
    functions_[0x200] = functions_[0x300] = kFramed;
    stack_ = {0x210};
    const Frames chain{0x110, 0x310, 0x910};
    EXPECT_EQ(unwind_with_chain(state(0x110, kStack + 800), chain, *this, frames_).root, StackRoot::complete);
    EXPECT_EQ(frames_, (Frames{0x110, 0x20f, 0x30f, 0x90f}));

    functions_[0x300] = {Kind::simple, arch::kStackPointer, 32};
    EXPECT_EQ(unwind_with_chain(state(0x110, kStack + 800), chain, *this, frames_).root,
              StackRoot::no_frame_pointer);
    EXPECT_EQ(frames_, (Frames{0x110, 0x20f, 0x30f}));
}

std::optional<uint64_t> value_of(const Expression& expression, uint64_t instruction = 0) {
    Registers registers;
    registers.set(arch::kStackPointer, 1000);
    registers.set(arch::kInstructionPointer, instruction);
    StackMemory memory{UserState{}};
    return evaluate(expression, registers, memory);
}

TEST(Expression, FindsTheFrameOfAPltStubBeforeAndAfterItsPush) {
    const Expression plt{{DW_OP_breg7, 8}, {DW_OP_breg16}, {DW_OP_lit15}, {DW_OP_and}, {DW_OP_lit11},
                         {DW_OP_ge},       {DW_OP_lit3},   {DW_OP_shl},   {DW_OP_plus}};
    EXPECT_EQ(value_of(plt, 0x1036), 1008);
    EXPECT_EQ(value_of(plt, 0x103b), 1016);
}

TEST(Expression, FollowsTheStandardOnOrderAndBranches) {
    EXPECT_EQ(value_of({{DW_OP_lit7}, {DW_OP_lit2}, {DW_OP_minus}}), 5);
    EXPECT_EQ(value_of({{DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot}}), 2);
    EXPECT_EQ(value_of({{DW_OP_lit8}, {DW_OP_neg}, {DW_OP_lit2}, {DW_OP_div}}), -4);
    EXPECT_EQ(
        value_of({{DW_OP_lit5, 0, 0, 0}, {DW_OP_lit1, 0, 0, 1}, {DW_OP_bra, 1, 0, 2}, {DW_OP_lit9, 0, 0, 5}}),
        5);
}

TEST(Expression, GivesNothingWhereItCannotKnow) {
    EXPECT_FALSE(value_of({{DW_OP_breg3}}));
    EXPECT_FALSE(value_of({{DW_OP_lit0}, {DW_OP_deref}}));
    EXPECT_FALSE(value_of({{DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_div}}));
    EXPECT_FALSE(value_of({{DW_OP_skip, static_cast<uint64_t>(-3)}}));
}

TEST(Expression, OperationsAfterAnUnderflowNeverGiveAValue) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 20000; ++round) {
        Expression expression(1 + random() % 8);
        for (uint64_t offset = 0; Operation & operation : expression) {
            operation = {static_cast<uint8_t>(random() % 0x40), random() >> random() % 64, random(),
                         ++offset};
        }
        value_of(expression);  // Whatever it gives, the sanitizers judge how.
        expression.insert(expression.begin(), {DW_OP_drop});
        ASSERT_FALSE(value_of(expression));
    }
}

}  // namespace
}  // namespace sepia::unwind
