#include "common/result/versions.h"

#include <gtest/gtest.h>

#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "common/result/part_writer.h"
#include "tests/support/error_of.h"

namespace sepia::result {
namespace {

class OtherRelease : public testing::Test {
protected:
    OtherRelease() {
        write_part(path_,
                   {.run = {.sepia_version = release(), .command = "./app", .traits = {Trait::top_down}},
                    .events = {{.name = "cpu-clock", .unit = EventUnit::nanoseconds, .user = false}},
                    .modules = {{.name = "app"}}});
    }

    void alter(const std::string& sql) { Database(path_, Database::Mode::write).execute(sql); }

    static bool has(const std::string& text, const std::string& words) {
        return text.find(words) != text.npos;
    }
    static std::string both_releases() { return std::string("Sepia 99.0.0, and this is Sepia ") + release(); }

    os::TemporaryDirectory directory_;
    std::string path_ = directory_ / "result.db";
};

TEST_F(OtherRelease, ReleasesAreOrderedByTheirNumbers) {
    EXPECT_TRUE(is_later_release("10.0.0"));
    EXPECT_FALSE(is_later_release(release()));
    EXPECT_FALSE(is_later_release("0.1.0"));
    EXPECT_FALSE(is_later_release(""));
}

TEST_F(OtherRelease, AnAbsentTableIsEmptyAndAnAbsentColumnHasItsDefault) {
    alter("DROP TABLE thread_times; ALTER TABLE events DROP COLUMN user");
    const Part part = read_part(path_);
    EXPECT_TRUE(part.thread_times.empty());
    EXPECT_TRUE(part.events.at(0).user);
    EXPECT_EQ(part.events.at(0).unit, EventUnit::nanoseconds);
    EXPECT_EQ(part.run.traits, Traits{Trait::top_down});
    EXPECT_TRUE(part.notes.empty());
}

TEST_F(OtherRelease, TheFirstOnesRunsGetTheirTraitsFromTheirNamesAndNothingIsWritten) {
    alter(
        "ALTER TABLE run DROP COLUMN traits; UPDATE run SET backend = 'perf', analysis = 'threading';"
        "INSERT INTO notes VALUES(0, 'Threads switched too often to record each switch, for about 1 s.', 0)");
    const auto before = os::read_file(path_);
    EXPECT_EQ(read_part(path_).run.traits,
              (Traits{Trait::perf_events, Trait::plain_time, Trait::partly_polled}));
    EXPECT_EQ(os::read_file(path_), before);
}

TEST_F(OtherRelease, RewritingAnOlderPartAddsWhatItLacks) {
    alter(
        "ALTER TABLE run DROP COLUMN traits; UPDATE run SET backend = 'timer'; DROP VIEW by_thread;"
        "DROP TABLE thread_totals");
    rewrite_symbols(read_part(path_), {}, std::vector<ThreadTotal>(1));
    Database database(path_, Database::Mode::read);
    EXPECT_EQ(database.query_integer("SELECT traits = 'fixed-rate polled-states' FROM run"), 1);
    EXPECT_EQ(database.query_integer("SELECT count(*) FROM thread_totals"), 1);
}

TEST_F(OtherRelease, ANewerPartIsReadAsFarAsItCanBeAndSaysSo) {
    alter(
        "UPDATE run SET sepia_version = '99.0.0', traits = 'top-down telepathic';"
        "ALTER TABLE run ADD energy INTEGER; CREATE TABLE heap(id INTEGER PRIMARY KEY);"
        "UPDATE modules SET kind = 'hologram'; UPDATE events SET unit = 'furlongs';"
        "INSERT INTO chunks(kind, first_row, row_count, data) VALUES('trace', 7, 1 << 40, 'not zstd')");
    const Part part = read_part(path_);
    EXPECT_EQ(part.run.command, "./app");
    EXPECT_EQ(part.run.traits, Traits{Trait::top_down});
    EXPECT_EQ(part.modules.at(0).kind, ModuleKind::unknown);
    const std::string& note = part.notes.at(0).text;
    EXPECT_TRUE(has(note, "Sepia 99.0.0") && has(note, release()) && has(note, "run.energy, heap")) << note;
}

TEST_F(OtherRelease, ANewerPartThatCannotBeReadIsRefusedWithBothReleases) {
    alter("UPDATE run SET sepia_version = '99.0.0'; UPDATE events SET state = 'spinning'");
    std::string refusal = test::error_of([&] { read_part(path_); });
    EXPECT_TRUE(has(refusal, both_releases()) && has(refusal, "'spinning'")) << refusal;
    alter("PRAGMA user_version = 2");
    refusal = test::error_of([&] { read_part(path_); });
    EXPECT_TRUE(has(refusal, both_releases()) && has(refusal, "version 2, and this Sepia reads up to 1"))
        << refusal;
}

TEST_F(OtherRelease, ANewerPartIsNeverRewritten) {
    alter("UPDATE run SET sepia_version = '99.0.0'; ALTER TABLE modules ADD runtime TEXT");
    const auto before = os::read_file(path_);
    const std::string refusal = test::error_of([&] { rewrite_symbols(read_part(path_), {}, {}); });
    EXPECT_TRUE(has(refusal, both_releases())) << refusal;
    EXPECT_EQ(os::read_file(path_), before);
}

}  // namespace
}  // namespace sepia::result
