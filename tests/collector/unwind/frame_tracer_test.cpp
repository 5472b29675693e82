#include "arch/frame_tracer.h"

#include <gtest/gtest.h>

namespace sepia::arch {
namespace {

using namespace std::string_literals;

const std::string kPushRbx = "\x53", kPopRbx = "\x5b", kPushRbp = "\x55", kPopRbp = "\x5d", kRet = "\xc3";
const std::string kNop = "\x90", kLeave = "\xc9", kCallRax = "\xff\xd0", kSetRbp = "\x48\x89\xe5";
const std::string kPushRax = "\x50", kSub16 = "\x48\x83\xec\x10", kAdd16 = "\x48\x83\xc4\x10";

std::string branch_by(int distance) {
    return "\x75"s + static_cast<char>(distance);
}

FrameTracer tracer_of(const std::string& code) {
    return FrameTracer(
        [code](uint64_t at, size_t size) { return at < code.size() ? code.substr(at, size) : ""; });
}

std::optional<TracedFrame> since_entry(const std::string& code, CodePoint point) {
    return tracer_of(code).from_entry(0, code.size())[point.key()];
}

TEST(FrameTracer, FindsTheSameFrameFromTheEntryAndFromTheReturn) {
    const std::string code = kPushRbp + kPushRbx + kSub16 + kNop + kAdd16 + kPopRbx + kPopRbp + kRet;
    for (const auto& frame : {since_entry(code, {6}), tracer_of(code).to_return({6})}) {
        ASSERT_TRUE(frame);
        EXPECT_EQ(frame->base, rsp);
        EXPECT_EQ(frame->offset, 40);
        EXPECT_EQ(frame->saved, (std::array<int16_t, 6>{-24, -16}));
        EXPECT_NE(frame->frame_pointer, FramePointerUse::set);
    }
}

TEST(FrameTracer, ALoopThatPushesLeavesOnlyAFramePointerToGoBy) {
    const std::string loop = kPushRax + branch_by(-3);
    EXPECT_FALSE(since_entry(loop + kNop, {3}));
    EXPECT_FALSE(tracer_of(loop + kPopRbx + kRet).to_return({0}));

    const std::string framed = kPushRbp + kSetRbp + loop + kLeave + kRet;
    for (const auto& frame : {since_entry(framed, {5}), tracer_of(framed).to_return({5})}) {
        ASSERT_TRUE(frame);
        EXPECT_EQ(frame->base, rbp);
        EXPECT_EQ(frame->frame_pointer, FramePointerUse::set);
    }
}

TEST(FrameTracer, ReturnsThatDisagreeGiveNothing) {
    EXPECT_FALSE(tracer_of(branch_by(1) + kRet + kPopRbx + kRet).to_return({0}));
}

TEST(FrameTracer, TheFunctionAfterACallThatNeverReturnsIsNotTakenForItsEnd) {
    const std::string code = kPushRbx + kCallRax + kPushRbp + kCallRax + kPopRbp + kRet;
    EXPECT_FALSE(tracer_of(code).to_return({3, true}));
    EXPECT_EQ(tracer_of(code).from_entry(0, 3).at(CodePoint{3, true}.key()).value().offset, 16);
}

TEST(FrameTracer, CodeThatPopsMoreThanItPushedWasNotEnteredThere) {
    EXPECT_FALSE(since_entry(kNop + kPopRbx + kRet, {0}));
}

TEST(FrameTracer, ARegisterThatIsOverwrittenUnsavedIsLost) {
    EXPECT_EQ(since_entry("\x31\xed"s + kRet, {2}).value().lost, 1U << rbp);  // xor %ebp,%ebp
}

TEST(FrameTracer, FollowsAReturnAddressThatIsPoppedAndPushedAgain) {
    // leave; pop %rcx; add %rax,%rsp; push %rcx; ret
    EXPECT_EQ(tracer_of(kLeave + "\x59\x48\x01\xc4\x51" + kRet).to_return({0}).value().frame_pointer,
              FramePointerUse::set);
}

}  // namespace
}  // namespace sepia::arch
