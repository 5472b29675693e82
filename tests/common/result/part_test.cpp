#include <gtest/gtest.h>

#include <random>

#include "common/os/files.h"
#include "common/result/database.h"
#include "common/result/directory.h"
#include "common/result/part_writer.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace sepia::result {
namespace {

class PartFile : public testing::Test {
protected:
    // One event, thread, function and location, which every sample uses.
    std::unique_ptr<PartWriter> start() {
        auto writer =
            std::make_unique<PartWriter>(path_, result::Run{.command = "./app 'x'", .exit_status = -3});
        writer->put(0, Event{.name = "cpu-clock"});
        writer->put(0, Process{.pid = 7});
        writer->put(0, Thread{.name = "'); DROP TABLE run; \xff"});
        writer->put(0, Module{.kind = ModuleKind::jit});
        writer->put(0, Function{.name = "f", .start = UINT64_MAX - 1});
        writer->append(std::vector<Location>{{.address = UINT64_MAX}});
        return writer;
    }

    void add(PartWriter& writer, size_t count) {
        std::vector<Sample> samples(count);
        for (Sample& sample : samples) sample.microseconds = next_time_++;
        writer.append(samples);
    }

    void write_finished() {
        const auto writer = start();
        add(*writer, 1000);
        writer->finish();
    }

    // The samples must be those that `add` made.
    uint64_t read_samples(const std::string& path) {
        uint64_t count = 0;
        for_each_sample_chunk(read_part(path), [&](std::span<const Sample> samples) {
            for (const Sample& sample : samples) ASSERT_EQ(sample.microseconds, count++);
        });
        return count;
    }

    std::string refusal() {
        return test::error_of([&] { read_samples(path_); });
    }

    void alter(const std::string& sql) { Database(path_, Database::Mode::write).execute(sql); }

    os::TemporaryDirectory directory_;
    std::string path_ = directory_ / "result.db";
    uint64_t next_time_ = 0;
};

TEST_F(PartFile, KeepsEveryKindOfField) {
    write_finished();
    const Part part = read_part(path_);
    EXPECT_EQ(part.run.command, "./app 'x'");
    EXPECT_EQ(part.run.exit_status, -3);
    EXPECT_FALSE(part.run.user_time);
    EXPECT_EQ(part.threads.at(0).name, "'); DROP TABLE run; \xff");
    EXPECT_EQ(part.modules.at(0).kind, ModuleKind::jit);
    EXPECT_EQ(part.functions.at(0).start, UINT64_MAX - 1);
    EXPECT_EQ(part.locations.at(0).address, UINT64_MAX);
}

TEST_F(PartFile, HoldsExactlyWhatWasCommittedAcrossPacking) {
    const auto writer = start();
    for (uint64_t round = 1; round <= 8; ++round) {
        for (int piece = 0; piece < 10; ++piece) add(*writer, 900);
        EXPECT_EQ(read_samples(path_), 9000 * (round - 1));
        writer->commit();
        EXPECT_EQ(read_samples(path_), 9000 * round);
    }
    add(*writer, 8000);  // Many at once get a chunk of their own.
    writer->finish();
    EXPECT_EQ(read_samples(path_), 80000);
    EXPECT_EQ(read_part(path_).sample_chunks.size(), 4);
}

TEST_F(PartFile, AReaderOnlyPutsACommitOff) {
    const auto writer = start();
    {
        Database reader(path_, Database::Mode::read);
        reader.execute("BEGIN; SELECT * FROM run");
        add(*writer, 10);
        writer->commit();
    }
    add(*writer, 5);
    writer->commit();
    EXPECT_EQ(read_samples(path_), 15);
}

TEST_F(PartFile, ACommitCutShortIsUndoneWithoutTouchingTheResult) {
    write_finished();
    Database database(path_, Database::Mode::write);
    database.execute(
        "PRAGMA synchronous = OFF; PRAGMA cache_size = 1; BEGIN; DELETE FROM chunks;"
        "INSERT INTO notes(id, text) VALUES(0, zeroblob(1000000))");
    const std::string half_written = os::read_file(path_).value();
    const std::string copy = directory_ / "killed.db";
    os::write_file(copy, half_written);
    os::write_file(copy + "-journal", os::read_file(path_ + "-journal").value());

    EXPECT_EQ(read_samples(copy), 1000);
    EXPECT_TRUE(os::read_file(copy) == half_written);
}

TEST_F(PartFile, IsNeverOverwritten) {
    write_finished();
    EXPECT_THROW(start(), Error);
    EXPECT_THROW(create_directory(directory_.path(), "hs"), Error);
    EXPECT_EQ(read_samples(path_), 1000);
}

TEST_F(PartFile, ForeignAndNewerFilesAreRefusedByName) {
    write_finished();
    alter("PRAGMA user_version = 99");
    EXPECT_TRUE(refusal().starts_with(path_) &&
                refusal().find("format version 99, and this Sepia reads up to 1") != std::string::npos)
        << refusal();
    alter("PRAGMA application_id = 1");
    EXPECT_TRUE(refusal().starts_with(path_ + " is not a Sepia result")) << refusal();
    for (const std::string& content : {std::string(), std::string(5000, 'x')}) {
        os::write_file(path_, content);
        EXPECT_TRUE(refusal().starts_with(path_ + " is not a Sepia result")) << refusal();
    }
}

TEST_F(PartFile, DanglingIdsAndViewsInPlaceOfTablesAreRefused) {
    write_finished();
    const std::string sound = os::read_file(path_).value();
    const char* endless_view =
        "DROP TABLE notes; CREATE VIEW notes(id, text) AS WITH RECURSIVE n(i) AS "
        "(SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT i, '' FROM n";
    for (const char* sql :
         {"DELETE FROM threads", "UPDATE functions SET module = 5", "UPDATE functions SET id = 3",
          "UPDATE chunks SET row_count = 1 << 40", "UPDATE modules SET kind = 'x'", endless_view}) {
        os::write_file(path_, sound);
        alter(sql);
        EXPECT_TRUE(refusal().starts_with(path_ + " is damaged")) << sql << ": " << refusal();
    }
}

TEST_F(PartFile, RandomDamageGivesARefusalOrSoundSamples) {
    write_finished();
    const std::string sound = os::read_file(path_).value();
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < 200; ++round) {
        std::string bytes = sound;
        for (int flip = 0; flip < 10; ++flip) bytes[random() % bytes.size()] = static_cast<char>(random());
        if (round % 10 == 0) bytes.resize(random() % bytes.size());
        os::write_file(path_, bytes);
        const std::string message = refusal();
        if (message == "no error") continue;
        EXPECT_TRUE(message.starts_with(path_)) << message;
        ++refused;
    }
    EXPECT_GT(refused, 20);
}

}  // namespace
}  // namespace sepia::result
