#include "collector/instrumentation/annotations.h"

#include <gtest/gtest.h>

namespace sepia::collector {
namespace {

using Kind = AnnotationRecord::Kind;

class Announced : public testing::Test {
protected:
    void say(uint64_t microseconds, Kind kind, uint64_t id, const std::string& name = "") {
        annotations_.apply({microseconds * kMicrosecond, 1, 2},
                           AnnotationRecord{.kind = kind, .id = id, .name = name});
    }

    std::string path_of(result::LabelId id) const {
        return id == result::kNoLabel
                   ? ""
                   : path_of(output_.labels.at(id - 1).outer) + "/" + output_.labels[id - 1].value;
    }

    std::string spans() const {
        std::string text;
        for (const result::Span& span : output_.spans)
            text += path_of(span.label) + "=" + std::to_string(span.microseconds) + " ";
        return text;
    }

    Increment output_;
    Timeline timeline_{output_, 0};
    Annotations annotations_{timeline_, [](uint32_t, uint32_t) { return result::kEveryThread; }};
};

TEST_F(Announced, ALostEdgeSpoilsNoOtherTask) {
    say(10, Kind::task_begin, 0, "outer");
    say(11, Kind::task_begin, 2, "deep");
    EXPECT_EQ(path_of(annotations_.labels_of(2)), "/outer/[lost]/deep");
    say(12, Kind::task_begin, 1, "next");
    say(15, Kind::task_end, 1);
    say(16, Kind::task_end, 1);
    say(30, Kind::task_end, 0);
    EXPECT_EQ(spans(), "/outer/next=3 /outer=20 ");
    EXPECT_EQ(annotations_.labels_of(2), result::kNoLabel);
}

TEST_F(Announced, ATaskGoesOnInTheNextPart) {
    say(10, Kind::task_begin, 0, "long");
    annotations_.end_part(15 * kMicrosecond);
    timeline_.end_part(15 * kMicrosecond);
    EXPECT_EQ(spans(), "/long=5 ");
    output_ = {};
    annotations_.end_process(1, 17 * kMicrosecond);
    EXPECT_EQ(spans(), "/long=2 ");
}

TEST_F(Announced, AnExecEndsTasksUnlessItIsTheLateNewsOfTheirOwnProgram) {
    say(1, Kind::program, 0, "app");
    say(2, Kind::task_begin, 0, "work");
    annotations_.apply({3 * kMicrosecond, 1, 1}, ExecRecord{"app"});
    annotations_.note_sample(1);
    annotations_.apply({9 * kMicrosecond, 1, 1}, ExecRecord{"app"});
    EXPECT_EQ(spans(), "/work=7 ");
}

TEST_F(Announced, FramesThatAreRepeatedUnmatchedOrPausedThroughoutDoNotCount) {
    say(1, Kind::frame_end, 7);
    say(2, Kind::frame_begin, 7, "turn");
    say(3, Kind::frame_begin, 7, "turn");
    timeline_.apply({.time = 4 * kMicrosecond, .change = PauseRecord{}});
    say(6, Kind::frame_end, 7);
    say(7, Kind::frame_begin, 7, "turn");
    say(8, Kind::frame_end, 7);
    EXPECT_EQ(spans(), "/turn=4 ");
}

}  // namespace
}  // namespace sepia::collector
