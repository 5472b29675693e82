// Script frames, from the interner through a stored part to what each view and filter makes of them.
#include <gtest/gtest.h>

#include <map>

#include "analyzer/query/profile.h"
#include "collector/pipeline/recorder.h"
#include "collector/stages/stages.h"
#include "common/os/temporary_directory.h"
#include "common/text/split.h"

namespace sepia {
namespace {

using analyzer::FrameView;
using collector::ScriptFrame;
using Stacks = std::map<std::string, uint64_t>;

// Native functions are single letters, which the target has announced as JIT code.
class ScriptFrames : public testing::Test {
protected:
    static constexpr uint32_t kPid = 5'000'000;

    ScriptFrames() {
        stages_.tasks.apply({0, kPid, kPid, collector::MappingRecord{.start = 0x1000, .length = 0x1000}});
        for (char letter = 'A'; letter <= 'Z'; ++letter) {
            using Annotation = collector::AnnotationRecord;
            stages_.tasks.apply(
                {0, kPid, kPid, Annotation{Annotation::Kind::code, 1, address_of(letter), {letter}}});
        }
    }

    static RuntimeAddress address_of(char letter) { return 0x1000 + letter; }

    collector::ScriptPlaceId at(const std::string& name, uint32_t line = 2,
                                collector::ScriptPlaceId call = {}) {
        return stages_.scripts.place(stages_.scripts.function({name, "", "/none/" + name + ".py", 1}), line,
                                     call);
    }

    // Both are innermost first.
    void add(std::string_view natives, const std::vector<ScriptFrame>& scripts,
             result::StackRoot root = result::StackRoot::complete) {
        std::vector<RuntimeAddress> user;
        for (const char letter : natives) user.push_back(address_of(letter));
        collector::TrackedThread& thread = stages_.tasks.thread(kPid, kPid);
        const auto [callers, leaf] = stages_.stacks.intern(
            thread, {.root = root, .leaf = user.front(), .user = user, .scripts = scripts});
        stages_.output.samples.push_back(
            {.period = 1, .thread = stages_.threads.row_of(thread), .callers = callers, .leaf = leaf});
    }

    void store(bool finalizes = true) {
        collector::Recorder recorder(directory_ / "result.db", {}, {{.event = {.name = "e"}, .period = 1}},
                                     {});
        recorder.commit(std::move(stages_.output));
        recorder.finish();
        os::Progress progress(false);
        if (finalizes) recorder.finalize(progress);
    }

    Stacks stacks(FrameView view, const std::string& filter = "", analyzer::Query query = {}) {
        query.keys.push_back(analyzer::Key::function);
        if (!filter.empty()) query.filters.push_back(analyzer::parse_filter(filter));
        const analyzer::Profile profile =
            run_query(analyzer::Parts(directory_.path(), false, {}, view), query);
        Stacks found;
        for (analyzer::NodeId id = 0; id < profile.nodes.size(); ++id) {
            std::vector<std::string> names;
            for (auto node = id; profile.nodes[node].parent != analyzer::kNone;
                 node = profile.nodes[node].parent)
                names.insert(names.begin(), frame_label(profile, profile.nodes[node].frame));
            if (const uint64_t samples = profile.series[0].self[id].samples)
                found[text::join(names, ";")] += samples;
        }
        return found;
    }

    // L is the interpreter's loop, and S a native function that calls back.
    void add_callback_program() {
        add("LSLM", {{at("key"), 0}, {at("sort"), 2}, {at("top"), 2}});
        add("KLM", {{at("dot"), 1}, {at("top"), 1}});
        add("TM", {});
    }

    os::TemporaryDirectory directory_;
    collector::Stages stages_{{}};
};

TEST_F(ScriptFrames, EachViewShowsItsKindInTheTrueOrder) {
    add_callback_program();
    store();
    EXPECT_EQ(stacks(FrameView::mixed), (Stacks{{"M;top;sort;S;key", 1}, {"M;top;dot;K", 1}, {"M;T", 1}}));
    EXPECT_EQ(stacks(FrameView::native), (Stacks{{"M;L;S;L", 1}, {"M;L;K", 1}, {"M;T", 1}}));
    EXPECT_EQ(stacks(FrameView::script), (Stacks{{"top;sort;key", 1}, {"top;dot", 1}, {"[native code]", 1}}));
}

TEST_F(ScriptFrames, FiltersSeeTheFramesThatAViewLeavesOut) {
    add_callback_program();
    store();
    EXPECT_EQ(stacks(FrameView::mixed, "function=L"), (Stacks{{"M;top;sort;S;key", 1}}));
    EXPECT_EQ(stacks(FrameView::mixed, "stack!=L"), (Stacks{{"M;T", 1}}));
    EXPECT_EQ(stacks(FrameView::native, "stack=dot"), (Stacks{{"M;L;K", 1}}));
    EXPECT_EQ(stacks(FrameView::native, "function=dot"), Stacks());
    EXPECT_EQ(stacks(FrameView::script, "function=K"), (Stacks{{"top;dot", 1}}));
    EXPECT_EQ(stacks(FrameView::script, "function=dot"), (Stacks{{"top;dot", 1}}));
    EXPECT_EQ(stacks(FrameView::script, "stack=S"), (Stacks{{"top;sort;key", 1}}));
}

TEST_F(ScriptFrames, AFrameMayReplaceSeveralOrNoneAndLieBeyondATruncatedStack) {
    add("OLVM", {{at("f"), 0, 3}});
    add("KLM", {{at("g"), 1, 0}});
    add("KL", {{at("h"), 1}, {at("far"), 2}}, result::StackRoot::copy_too_short);
    store();
    EXPECT_EQ(stacks(FrameView::mixed), (Stacks{{"M;f", 1}, {"M;L;g;K", 1}, {"[truncated];far;h;K", 1}}));
    EXPECT_EQ(stacks(FrameView::native), (Stacks{{"M;V;L;O", 1}, {"M;L;K", 1}, {"[truncated];L;K", 1}}));
    EXPECT_EQ(stacks(FrameView::mixed, "function=V"), Stacks());
    EXPECT_EQ(stacks(FrameView::mixed, "stack=V"), (Stacks{{"M;f", 1}}));
}

TEST_F(ScriptFrames, LinesAndInliningNeedNoFinalizing) {
    add("JM", {{at("inner", 7, at("outer", 30))}});
    add("JM", {{at("inner", 7)}});
    store(false);
    EXPECT_EQ(stacks(FrameView::mixed, "", {.keys = {analyzer::Key::source_line}}),
              (Stacks{{"M;outer at outer.py:30;inner at inner.py:7", 1}, {"M;inner at inner.py:7", 1}}));
    EXPECT_EQ(stacks(FrameView::mixed, "", {.inlined = false}), (Stacks{{"M;outer", 1}, {"M;inner", 1}}));
    EXPECT_EQ(stacks(FrameView::mixed, "module=inner.py").size(), 2);
}

TEST_F(ScriptFrames, APartIsRefusedWhoseFramesReplaceWithoutEnd) {
    add_callback_program();
    store();
    const result::Part sound = result::read_part(directory_ / "result.db");
    result::Part looping = sound;
    looping.locations.back().replaced = looping.locations.size();
    result::write_part(directory_ / "looping", looping);
    EXPECT_THROW(result::read_part(directory_ / "looping"), Error);

    result::Part chained = sound;
    for (int count = 0; count < 17; ++count)
        chained.locations.push_back({.replaced = static_cast<uint32_t>(chained.locations.size())});
    result::write_part(directory_ / "chained", chained);
    EXPECT_THROW(result::read_part(directory_ / "chained"), Error);
}

TEST(ScriptRegions, ANameMayLackItsOuterScopes) {
    const symbols::ScriptFunction method{"app.Parser.parse", "app.Parser.parse(int)"};
    for (const char* name : {"parse", "Parser.parse", "app.Parser.parse", "parse(int)"})
        EXPECT_TRUE(collector::RegionName(name).matches(method)) << name;
    for (const char* name : {"arse", "Parser", "parse(long)", "::parse"})
        EXPECT_FALSE(collector::RegionName(name).matches(method)) << name;
}

}  // namespace
}  // namespace sepia
