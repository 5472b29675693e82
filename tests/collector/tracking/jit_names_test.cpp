#include "collector/tracking/jit_names.h"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "collector/tracking/task_table.h"
#include "common/os/temporary_directory.h"

namespace sepia::collector {
namespace {

class JitNamesOfAMap : public testing::Test {
protected:
    // A time before the writing and one after it, both clear of it by the coarse clock that stamps files.
    std::pair<Nanoseconds, Nanoseconds> write(std::string_view text) {
        const Nanoseconds before = os::now();
        while (os::read_clock(CLOCK_MONOTONIC_COARSE) < before + 30 * kMillisecond)
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        std::ofstream(directory_ / "map", std::ios::app) << text;
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
        return {before, os::now()};
    }

    std::string name_at(Nanoseconds time, RuntimeAddress address = 0x1000) {
        names_.advance_to(time);
        const symbols::SharedJitEntry entry = names_.find(address);
        return entry ? entry->name : "none";
    }

    os::TemporaryDirectory directory_;
    std::shared_ptr<Notes> notes_ = std::make_shared<Notes>();
    JitNames names_{{.kind = result::ModuleKind::jit, .path = directory_ / "map"}, notes_};
};

TEST_F(JitNamesOfAMap, ChangeWhenItsLastLineWasWritten) {
    EXPECT_EQ(name_at(write("1000 10 first\n").first), "first");
    const auto [before, after] = write("1000 10 second\n");
    EXPECT_EQ(name_at(before), "first");
    EXPECT_EQ(name_at(after), "second");
    EXPECT_TRUE(notes_->empty());
}

TEST_F(JitNamesOfAMap, AreUndecidedUntilALineInTheMiddleWasSurelyWritten) {
    EXPECT_EQ(name_at(write("1000 10 first\n").second), "first");
    const auto [before, after] = write("1000 10 second\n2000 10 elsewhere\n");
    EXPECT_EQ(name_at(before), symbols::kReusedAddress);
    EXPECT_EQ(name_at(before, 0x2000), "elsewhere");
    EXPECT_EQ(name_at(after), "second");
}

TEST_F(JitNamesOfAMap, AreUndecidedBeforeTwoLinesThatCameTogether) {
    const auto [before, after] = write("1000 10 first\n1000 10 second\n");
    EXPECT_EQ(name_at(before), symbols::kReusedAddress);
    EXPECT_EQ(name_at(after), "second");
}

TEST_F(JitNamesOfAMap, AreWarnedOfWhereABufferHeldTheNewOneBack) {
    EXPECT_EQ(name_at(write("1000 10 first\n2000 10 else").second), "first");
    EXPECT_EQ(name_at(write("where\n1000 10 second\n").second), "second");
    ASSERT_EQ(notes_->size(), 1U);
    EXPECT_NE(notes_->front().text.find("'first' for 'second'"), std::string::npos);
}

TEST_F(JitNamesOfAMap, AreWarnedOfWhereTheCallerRememberedTheOldOne) {
    const auto [before, after] = write("1000 10 first\n2000 10 else");
    EXPECT_EQ(name_at(before), "first");
    EXPECT_FALSE(names_.advance_to(after));
    EXPECT_TRUE(names_.advance_to(write("where\n1000 10 second\n").second));
    EXPECT_EQ(notes_->size(), 1U);
}

TEST_F(JitNamesOfAMap, AreAskedForAgainAfterEachLookAtTheFile) {
    EXPECT_EQ(name_at(write("1000 10 first\n").second), "first");
    EXPECT_TRUE(names_.advance_to(os::now()));
    EXPECT_FALSE(names_.advance_to(os::now()));
}

TEST(MovedCode, OfAProcessThatHasGoneIsAssumedOnlyInTheProgramItself) {
    constexpr uint32_t kGone = 5'000'000;
    constexpr uint64_t kHuge = 2 << 20;
    TaskTable tasks({});
    const auto map = [&](RuntimeAddress start, uint64_t length, uint64_t inode, const char* path) {
        tasks.apply(
            {1, kGone, kGone, MappingRecord{.start = start, .length = length, .inode = inode, .path = path}});
        return *tasks.thread(kGone, kGone).process->code.find(start);
    };
    map(kHuge, 4 * kHuge, 1, "/nowhere/program");
    map(8 * kHuge, 4 * kHuge, 2, "/nowhere/library");

    const Mapping moved = map(2 * kHuge, kHuge, 0, "//anon");
    EXPECT_EQ(moved.module->source().path, "/nowhere/program");
    EXPECT_EQ(moved.offset, kHuge);
    EXPECT_EQ(map(4 * kHuge, 4096, 0, "//anon").module->source().kind, result::ModuleKind::jit);
    EXPECT_EQ(map(9 * kHuge, kHuge, 0, "//anon").module->source().kind, result::ModuleKind::jit);
}

}  // namespace
}  // namespace sepia::collector
