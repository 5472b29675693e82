#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <random>

#include "collector/backends/timer/agent_channel.h"
#include "collector/backends/timer/proc_files.h"
#include "collector/backends/timer/record_builder.h"
#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "runtime/transport/channel.h"

namespace sepia::collector::timer {
namespace {

constexpr uint32_t kNoSuchTask = 0x7fff0000;  // Above any pid_max.
constexpr Nanoseconds kPeriod = 4 * kMillisecond;
constexpr const char* kMaps =
    "00400000-00401000 r--p 00000000 fe:01 12     /bin/app\n"
    "00401000-00403000 r-xp 00001000 fe:01 12     /a b/new\\012line (deleted)\n"
    "7f0000000000-7f0000001000 rwxp 00000000 00:00 0 \n";

Observation sample(Nanoseconds previous_cpu_time, Nanoseconds cpu_time) {
    return {.pid = kNoSuchTask,
            .tid = kNoSuchTask,
            .state = {.cpu_time = cpu_time, .previous_cpu_time = previous_cpu_time}};
}

Observation mappings(std::string text, uint64_t image = 0) {
    return {.kind = SEPIA_AGENT_MAPPINGS,
            .pid = kNoSuchTask,
            .tid = kNoSuchTask,
            .time = os::now(),
            .state = {.image = image},
            .payload = std::move(text)};
}

template <class Record>
std::vector<Record> records_of(const RecordBatch& batch) {
    std::vector<Record> found;
    for (const TaskRecord& record : batch.tasks) {
        if (const auto* change = std::get_if<Record>(&record.change)) found.push_back(*change);
    }
    return found;
}

TEST(TimerProcFiles, OnlyExecutableMappingsAreRead) {
    const auto found = executable_mappings(kMaps);
    ASSERT_EQ(found.size(), 2U);
    EXPECT_EQ(found[0].start, 0x401000U);
    EXPECT_EQ(found[0].length, 0x2000U);
    EXPECT_EQ(raw(found[0].offset), 0x1000U);
    EXPECT_EQ(found[0].device, makedev(0xfe, 1));
    EXPECT_EQ(found[0].inode, 12U);
    EXPECT_EQ(found[0].path, "/a b/new\nline (deleted)");
    EXPECT_EQ(found[1].path, "");
}

TEST(TimerProcFiles, DamagedMappingsAreNeverEmptyOrReversed) {
    std::mt19937 random(1);
    for (int round = 0; round < 2000; ++round) {
        std::string text = kMaps;
        for (int count = 0; count < 4; ++count) text[random() % text.size()] = "0f- :x\n\xff"[random() % 8];
        text.resize(1 + random() % text.size());
        for (const MappingRecord& mapping : executable_mappings(text))
            ASSERT_GT(mapping.start + mapping.length, mapping.start) << text;
    }
}

TEST(TimerRecordBuilder, ASampleWeighsTheCpuTimeSinceThePreviousOneWhicheverMechanismTookThat) {
    RecordBuilder builder(result::StackMode::none, kPeriod);
    RecordBatch batch;
    for (const auto& seen : {sample(100, 350), sample(0, 400), sample(0, 400), sample(900, 1000)})
        builder.add(seen, batch);
    ASSERT_EQ(batch.samples.size(), 3U);
    EXPECT_EQ(batch.samples[0].period, 250U);
    EXPECT_EQ(batch.samples[1].period, 50U);
    EXPECT_EQ(batch.samples[2].period, 100U);  // What lay between was paused, or lost.
}

TEST(TimerRecordBuilder, AThreadsFirstSampleWeighsAWholePeriod) {
    RecordBuilder builder(result::StackMode::none, kPeriod);
    RecordBatch batch;
    Observation first = sample(100, 200);
    first.state.is_first = 1;
    builder.add(first, batch);
    EXPECT_EQ(batch.samples.at(0).period, kPeriod);
}

TEST(TimerRecordBuilder, AMappingIsReportedAgainOnlyAfterAnotherOrAnExecTookItsPlace) {
    const std::string first = "1000-3000 r-xp 0 8:1 1 /first\n";
    const std::string second = "2000-4000 r-xp 0 8:1 2 /second\n";
    RecordBuilder builder(result::StackMode::none, kPeriod);
    RecordBatch batch;
    for (const auto& seen :
         {mappings(first), mappings(first), mappings(second), mappings(first), mappings(first, 7)})
        builder.add(seen, batch);
    std::string paths;
    for (const MappingRecord& mapping : records_of<MappingRecord>(batch)) paths += mapping.path;
    EXPECT_EQ(paths, "/first/second/first/first");
    EXPECT_EQ(records_of<ExecRecord>(batch).size(), 2U);
}

TEST(TimerRecordBuilder, AFileWrittenAfterItWasSeenIsNotTakenForTheMappedOne) {
    const os::TemporaryDirectory directory;
    const std::string path = directory.path() + "/app";
    os::write_file(path, "another program");
    struct stat status {};
    ASSERT_EQ(::stat(path.c_str(), &status), 0);
    for (const Nanoseconds age : {Nanoseconds{0}, 10 * kSecond}) {
        Observation seen = mappings("1000-2000 r-xp 0 8:1 " + std::to_string(status.st_ino) + " " + path);
        seen.time -= age;
        RecordBatch batch;
        RecordBuilder(result::StackMode::none, kPeriod).add(seen, batch);
        EXPECT_EQ(records_of<MappingRecord>(batch).at(0).inode == status.st_ino, age == 0);
    }
}

TEST(TimerRecordBuilder, AThreadThatIsGoneExitsOneBatchLater) {
    RecordBuilder builder(result::StackMode::none, kPeriod);
    RecordBatch batch;
    builder.add(sample(0, 1), batch);
    for (const size_t exits : {0, 1, 1}) {
        builder.add_exits(batch);
        EXPECT_EQ(records_of<ExitRecord>(batch).size(), exits);
    }
}

TEST(TimerAgentChannel, RecordsThatAreTooShortOrOfNoKnownKindAreDropped) {
    AgentChannel agents({.interval = kPeriod, .tick = kPeriod, .stack_bytes = 64, .samples = 4});
    const std::string variable = agents.variable();
    SepiaChannel channel{};
    ASSERT_TRUE(sepia_open_channel(&channel, variable.c_str() + variable.find('=') + 1));
    SepiaWriter writer{.pid = kNoSuchTask, .tid = kNoSuchTask};
    const auto send = [&](uint32_t kind, uint32_t bytes) {
        SepiaDraft draft{};
        if (sepia_reserve(&channel, &writer, &draft, kind, 10, bytes, SEPIA_ORDINARY))
            sepia_commit(&channel, &draft, bytes);
    };
    send(SEPIA_AGENT_SAMPLE, sizeof(SepiaThreadState) - 1);
    send(99, sizeof(SepiaThreadState));
    send(SEPIA_AGENT_SAMPLE, sizeof(SepiaThreadState) + 8);
    send(SEPIA_AGENT_SAMPLE, 1 << 30);

    std::vector<Observation> taken;
    EXPECT_EQ(agents.take(20, taken), 1U);
    EXPECT_EQ(agents.take(30, taken), 0U);
    ASSERT_EQ(taken.size(), 1U);
    EXPECT_EQ(taken[0].payload.size(), 8U);
    sepia_close_channel(&channel);
}

}  // namespace
}  // namespace sepia::collector::timer
