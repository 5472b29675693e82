#include "common/cache/cache.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "common/os/files.h"
#include "common/os/temporary_directory.h"

namespace sepia::cache {
namespace {

namespace fs = std::filesystem;

class ACache : public testing::Test {
protected:
    void SetUp() override {
        cache_.store("probe", "");
        if (!cache_.find("probe")) GTEST_SKIP() << "the directory for temporary files is not on a local disk";
    }

    std::string found(const std::string& key) const {
        const auto entry = cache_.find(key);
        return entry ? std::string(entry->bytes) : "miss";
    }

    void make_older(const std::string& file, int hours) const {
        fs::last_write_time(path_ + "/" + file, fs::file_time_type::clock::now() - std::chrono::hours(hours));
    }

    os::TemporaryDirectory home_;
    std::string path_ = home_ / "a/b";
    Cache cache_{path_, 4000};
};

TEST_F(ACache, GivesBackWhatWasStoredEvenOnceItIsDeleted) {
    EXPECT_EQ(found("key"), "miss");
    cache_.store("key", "bytes");
    const auto entry = cache_.find("key");
    fs::remove_all(home_ / "a");
    EXPECT_EQ(entry ? entry->bytes : "miss", "bytes");
    EXPECT_EQ(found("key"), "miss");
    cache_.store("key", "again");
    EXPECT_EQ(found("key"), "again");
}

TEST_F(ACache, MissesWhereAnyByteIsWrongOrMissing) {
    cache_.store("key", "some bytes");
    const std::string whole = os::read_file(path_ + "/key.entry").value_or("");
    ASSERT_GT(whole.size(), 10U);
    for (size_t place = 0; place < whole.size(); ++place) {
        std::string changed = whole;
        changed[place] ^= 1;
        for (const std::string& bytes : {changed, whole.substr(0, place)}) {
            os::write_file(path_ + "/key.entry", bytes);
            EXPECT_EQ(found("key"), "miss") << place;
        }
    }
}

TEST_F(ACache, DropsWhatWasNotUsedForLongestAndNothingOfOthers) {
    os::write_file(path_ + "/notes.txt", std::string(5000, 'x'));
    make_older("notes.txt", 99);
    const std::string bytes(900, 'x');
    for (int age = 2; age < 6; ++age) {
        cache_.store(std::to_string(age), bytes);
        make_older(std::to_string(age) + ".entry", age);
    }
    EXPECT_EQ(found("5"), bytes);
    cache_.store("new", bytes);
    cache_.store("too-large", std::string(1000, 'x'));
    EXPECT_EQ(os::list_directory(path_), (std::vector<std::string>{"2.entry", "3.entry", "5.entry",
                                                                   "new.entry", "notes.txt", "probe.entry"}));
}

TEST_F(ACache, GetsOverAWriterThatWasKilled) {
    os::write_file(path_ + "/key.entry-draft", "half");
    make_older("key.entry-draft", 1);
    cache_.store("key", "bytes");
    EXPECT_EQ(found("key"), "bytes");
}

TEST_F(ACache, IsNotUsedWhereOthersCanWrite) {
    cache_.store("key", "bytes");
    fs::permissions(path_, fs::perms::others_write, fs::perm_options::add);
    cache_.store("other", "bytes");
    EXPECT_EQ(found("key"), "miss");
    EXPECT_FALSE(os::exists(path_ + "/other.entry"));
}

TEST_F(ACache, MakesNothingInTheHomeOfAnotherUser) {
    if (::chown((home_ / "").c_str(), 65534, 65534) != 0)
        GTEST_SKIP() << "only root can give a directory away";
    Cache(home_ / "c/d").store("key", "bytes");
    EXPECT_FALSE(os::exists(home_ / "c"));
    const os::TemporaryDirectory own;
    fs::create_directory_symlink(own / "", home_ / "link");
    Cache(home_ / "link").store("key", "bytes");
    EXPECT_FALSE(os::exists(own / "key.entry"));
}

TEST_F(ACache, GivesWholeEntriesToRunsThatShareIt) {
    std::vector<std::jthread> runs;
    for (const char letter : {'a', 'b', 'c'}) {
        runs.emplace_back([this, letter] {
            for (int round = 0; round < 200; ++round) {
                cache_.store("key", std::string(900, letter));
                const std::string bytes = found("key");
                EXPECT_TRUE(bytes == "miss" || bytes == std::string(900, bytes.front()));
            }
        });
    }
}

}  // namespace
}  // namespace sepia::cache
