#include "common/symbols/jit_dump.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <random>

#include "common/os/files.h"

namespace sepia::symbols {
namespace {

template <class Word>
std::string words(std::initializer_list<Word> values) {
    return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(Word)};
}

std::string header() {
    return "DTiJ" + words<uint32_t>({1, 40, 62, 0, 123}) + words<uint64_t>({0, 0});
}

std::string record(uint32_t kind, const std::string& body) {
    return words<uint32_t>({kind, static_cast<uint32_t>(16 + body.size()), 0, 0}) + body;
}

std::string load(uint64_t start, uint64_t size, const std::string& name) {
    return record(0, words<uint64_t>({0, start, start, size, 1}) + name + '\0' + std::string(size, '\x90'));
}

struct Dump {
    void append(std::string_view bytes) {
        ASSERT_TRUE(os::write_all(file->get(), bytes));
        reader.refresh();
    }

    std::string name_at(uint64_t address) const {
        const JitEntry* entry = reader.find(address);
        return entry != nullptr ? entry->name : "none";
    }

    std::shared_ptr<os::Descriptor> file = std::make_shared<os::Descriptor>(::memfd_create("dump", 0));
    JitDump reader{file};
};

TEST(JitDump, FollowsLoadsAndMovesHoweverTheWritesAreCut) {
    const std::string bytes =
        header() + load(0x1000, 32, "moved") + record(2, "lines") + load(0x2000, 300'000, "large") +
        record(1, words<uint64_t>({0, 0x800, 0x1000, 0x800, 32, 1})) + load(0x1000, 8, "later");
    std::mt19937 random(1);
    for (int round = 0; round < 20; ++round) {
        Dump dump;
        for (size_t done = 0, piece = 0; done < bytes.size(); done += piece) {
            piece = 1 + random() % (done > 400 && done < 200'000 ? 100'000 : done < 400 ? 30 : 5000);
            dump.append(std::string_view(bytes).substr(done, piece));
        }
        dump.reader.finish();
        EXPECT_EQ(dump.name_at(0x81f), "moved");
        EXPECT_EQ(dump.name_at(0x820), "none");
        EXPECT_EQ(dump.name_at(0x1000), "later");
        EXPECT_EQ(dump.name_at(0x2000 + 299'999), "large");
        EXPECT_EQ(dump.reader.problem(), "");
    }
}

TEST(JitDump, SaysWhereItIsForeignOrCutShort) {
    for (const std::string& bytes :
         {std::string(100, 'x'), header() + load(0x1000, 32, "cut").substr(0, 60)}) {
        Dump dump;
        dump.append(bytes);
        dump.reader.finish();
        EXPECT_EQ(dump.name_at(0x1000), "none");
        EXPECT_EQ(dump.reader.problem(), bytes[0] == 'x'
                                             ? "its jitdump file is damaged at byte 0"
                                             : "its jitdump file is unfinished or damaged at byte 40");
    }
}

TEST(JitDump, DamageCostsNoEarlierName) {
    const auto start_of = [](size_t index) { return 0x1111'1111'1111 * (index + 1); };
    std::string sound = header();
    std::vector<size_t> ends;
    for (size_t index = 0; index < 10; ++index)
        ends.push_back((sound += load(start_of(index), 16, "f" + std::to_string(index))).size());

    std::mt19937 random(1);
    for (int round = 0; round < 2000; ++round) {
        std::string bytes = sound;
        const size_t first = random() % bytes.size();
        for (size_t place = first; place < bytes.size(); place += 1 + random() % 100)
            bytes[place] = static_cast<char>(random() % 3 == 0 ? 0 : random());
        if (round % 4 == 0) bytes.resize(first);
        Dump dump;
        dump.append(bytes);
        dump.reader.finish();
        for (size_t index = 0; index < ends.size() && ends[index] <= first; ++index)
            ASSERT_EQ(dump.name_at(start_of(index)), "f" + std::to_string(index)) << round;
    }
}

}  // namespace
}  // namespace sepia::symbols
