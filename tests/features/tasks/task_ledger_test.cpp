#include "features/tasks/task_ledger.h"

#include <gtest/gtest.h>

#include "tests/features/collected.h"

namespace sepia::collector {
namespace {

using Kind = AnnotationRecord::Kind;

class Announced : public testing::Test {
protected:
    void say(uint64_t microseconds, Kind kind, uint64_t id, const std::string& name = "") {
        run_.task(microseconds, AnnotationRecord{.kind = kind, .id = id, .name = name});
    }

    static std::string spans_of(const result::Part& part) {
        std::string text;
        for (const result::Span& span : part.spans) {
            if (span.kind != result::SpanKind::pause)
                text += test::path_of(part, span.label) + "=" + std::to_string(span.microseconds) + " ";
        }
        return text;
    }

    test::Collected run_{{open_ledger<tasks::TaskLedger>}};
};

TEST_F(Announced, ALostEdgeSpoilsNoOtherTask) {
    say(10, Kind::task_begin, 0, "outer");
    say(11, Kind::task_begin, 2, "deep");
    run_.sample(11);
    say(12, Kind::task_begin, 1, "next");
    say(15, Kind::task_end, 1);
    say(16, Kind::task_end, 1);
    say(30, Kind::task_end, 0);
    run_.sample(31);
    const result::Part part = run_.end_part(40);
    EXPECT_EQ(spans_of(part), "/outer/next=3 /outer=20 ");
    EXPECT_EQ(test::path_of(part, test::samples_of(part).at(0).labels), "/outer/[lost]/deep");
    EXPECT_EQ(test::samples_of(part).at(1).labels, result::kNoLabel);
}

TEST_F(Announced, ATaskGoesOnInTheNextPart) {
    run_.task(1, MarkRecord{"takes the first label"});
    say(10, Kind::task_begin, 0, "long");
    EXPECT_EQ(spans_of(run_.end_part(15)), "/takes the first label=0 /long=5 ");
    run_.task(17, ExitRecord{});
    EXPECT_EQ(spans_of(run_.end_part(20)), "/long=2 ");
}

TEST_F(Announced, AnExecEndsTasksUnlessItIsTheLateNewsOfTheirOwnProgram) {
    run_.task(0, ExecRecord{"sh"});
    say(1, Kind::program, 0, "app");
    say(2, Kind::task_begin, 0, "work");
    run_.task(3, ExecRecord{"app"});
    run_.sample(4);
    run_.task(9, ExecRecord{"app"});
    EXPECT_EQ(spans_of(run_.end_part(20)), "/work=7 ");
}

TEST_F(Announced, FramesThatAreRepeatedUnmatchedOrPausedThroughoutDoNotCount) {
    say(1, Kind::frame_end, 7);
    say(2, Kind::frame_begin, 7, "turn");
    say(3, Kind::frame_begin, 7, "turn");
    run_.task(4, PauseRecord{});
    say(6, Kind::frame_end, 7);
    say(7, Kind::frame_begin, 7, "turn");
    say(8, Kind::frame_end, 7);
    EXPECT_EQ(spans_of(run_.end_part(20)), "/turn=4 ");
}

TEST_F(Announced, AFrameEndsWithTheLastThreadOfItsProcessAndNoSooner) {
    constexpr uint32_t kPid = test::Collected::kPid;
    run_.task(0, ExecRecord{"app"});
    run_.batch.tasks.push_back({1 * kMicrosecond, kPid, kPid + 1, ForkRecord{kPid, kPid}});
    say(2, Kind::frame_begin, 7, "turn");
    run_.task(5, ExitRecord{});
    run_.batch.tasks.push_back({9 * kMicrosecond, kPid, kPid + 1, ExitRecord{}});
    EXPECT_EQ(spans_of(run_.end_part(20)), "/turn=7 ");
}

}  // namespace
}  // namespace sepia::collector
