#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/stat.h>

#include <map>

#include "collector/tracking/live_process.h"
#include "collector/tracking/task_table.h"
#include "common/os/files.h"
#include "tests/support/paths.h"

namespace sepia::collector {
namespace {

// Above any pid that the kernel gives out.
constexpr uint32_t kPid = 5'000'000;

TEST(AddressSpace, AgreesWithAMapOfEveryByte) {
    EXPECT_TRUE(rc::check([](const std::vector<std::array<uint8_t, 3>>& mappings) {
        AddressSpace space;
        std::map<RuntimeAddress, uint64_t> offsets;
        for (const auto& [start, length, offset] : mappings) {
            space.map({start, RuntimeAddress{start} + length % 40, offset});
            for (int byte = 0; byte < length % 40; ++byte) offsets[start + byte] = offset + byte;
        }
        for (RuntimeAddress address = 0; address < 300; ++address) {
            const Mapping* found = space.find(address);
            RC_ASSERT((found != nullptr) == offsets.contains(address));
            if (found != nullptr) RC_ASSERT(found->offset_of(address) == offsets[address]);
        }
    }));
}

TEST(FlatMap, AgreesWithStdMap) {
    EXPECT_TRUE(rc::check([](std::vector<uint64_t> keys) {
        keys.insert(keys.end(), {0, UINT64_MAX});
        FlatMap<size_t> flat;
        std::map<uint64_t, size_t> reference;
        for (size_t step = 0; step < 2 * keys.size(); ++step) {
            const uint64_t key = keys[step % keys.size()];
            RC_ASSERT(flat.find_or_make(key, [&] { return step; }) ==
                      reference.emplace(key, step).first->second);
        }
        RC_ASSERT(flat.size() == reference.size());
    }));
}

TEST(TaskTable, AForkCopiesMappingsAndAnExecDropsThem) {
    TaskTable tasks({});
    tasks.apply({1, kPid, kPid, ExecRecord{"parent"}});
    tasks.apply({2, kPid, kPid, MappingRecord{.start = 0x1000, .length = 0x1000}});
    tasks.apply({3, kPid + 1, kPid + 1, ForkRecord{kPid, kPid}});
    tasks.apply({4, kPid, kPid, ExecRecord{"other"}});

    EXPECT_EQ(tasks.thread(kPid + 1, kPid + 1).name, "parent");
    EXPECT_NE(tasks.thread(kPid + 1, kPid + 1).process->code.find(0x1800), nullptr);
    EXPECT_EQ(tasks.thread(kPid, kPid).process->code.find(0x1800), nullptr);
}

TEST(TaskTable, AProcessLivesUntilItsLastThreadExitsAndAReusedIdStartsAfresh) {
    TaskTable tasks({});
    tasks.apply({1, kPid, kPid, ExecRecord{"app"}});
    tasks.apply({2, kPid, kPid + 1, ForkRecord{kPid, kPid}});
    tasks.thread(kPid, kPid + 1).row = 3;
    tasks.apply({3, kPid, kPid + 1, ExitRecord{}});
    tasks.apply({4, kPid, kPid + 1, ForkRecord{kPid, kPid}});
    EXPECT_FALSE(tasks.thread(kPid, kPid + 1).row);

    tasks.apply({10 * kSecond, kPid, kPid, ExitRecord{}});
    EXPECT_EQ(tasks.thread(kPid, kPid + 1).name, "app");
    tasks.apply({11 * kSecond, kPid, kPid + 1, ExitRecord{}});
    EXPECT_EQ(tasks.thread(kPid, kPid + 2).name, "[unknown]");
}

TEST(TaskTable, AdoptsARunningProcessWithItsCode) {
    TaskTable tasks({});
    tasks.adopt_strangers();
    const TrackedThread& self = tasks.thread(::getpid(), ::getpid());
    EXPECT_EQ(self.name, "collector_tests");
    const Mapping* code = self.process->code.find(reinterpret_cast<RuntimeAddress>(&os::base_name));
    ASSERT_NE(code, nullptr);
    EXPECT_EQ(os::base_name(code->module->source().path), "collector_tests");
}

TEST(LiveProcess, ANamesakeIsNotTakenForTheMappedFile) {
    const os::TemporaryDirectory directory;
    MappingRecord mapping{.path = directory / "library.so"};
    os::write_file(mapping.path, "old");
    struct stat status {};
    ASSERT_EQ(::stat(mapping.path.c_str(), &status), 0);
    mapping.inode = status.st_ino;
    std::string problem;
    EXPECT_TRUE(live::open_mapped_file(kPid, mapping, problem));

    os::write_file(directory / "new", "new");
    ASSERT_EQ(::rename((directory / "new").c_str(), mapping.path.c_str()), 0);
    EXPECT_FALSE(live::open_mapped_file(kPid, mapping, problem));
    EXPECT_NE(problem.find("replaced"), std::string::npos);
}

}  // namespace
}  // namespace sepia::collector
