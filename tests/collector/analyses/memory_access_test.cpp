#include "collector/analyses/memory_access.h"

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <set>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/decoder.h"
#include "common/pmu/data_source.h"
#include "tests/common/pmu/mock_machine.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace sepia::collector {
namespace {

using pmu::MemoryLevel;
using test::MockMachine;

TEST(MemoryEvents, PutGoldenCovesLoadsBehindTheirAuxiliaryLeader) {
    MockMachine machine("GenuineIntel-6-8F");
    machine.with_pmu().with("cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    machine.with("cpu/events/mem-loads-aux", "event=0x03,umask=0x82")
        .with("cpu/events/mem-stores", "event=0xcd,umask=0x2");
    std::vector<std::tuple<uint64_t, uint64_t, unsigned, uint32_t, bool>> planned;
    for (const PlannedEvent& one : memory_events(machine.catalog(), {}))
        planned.emplace_back(one.event.perf_config, one.event.perf_config1, one.event.precise, one.group,
                             one.is_sampled());
    EXPECT_EQ(planned,
              (decltype(planned){{0x8203, 0, 0, 0, false}, {0x1cd, 30, 2, 0, true}, {0x2cd, 0, 2, 1, true}}));
}

TEST(MemoryEvents, AreIbsOnAmdAndRefusedWithoutIt) {
    MockMachine machine("AuthenticAMD-25-11");
    const std::string message = test::error_of([&] { memory_events(machine.with_pmu().catalog(), {}); });
    EXPECT_NE(message.find("neither Intel's PEBS nor AMD's IBS"), std::string::npos) << message;
    EXPECT_EQ(memory_events(machine.with("ibs_op/type", "11").catalog(), {}).at(0).event.perf_type, 11);
}

// As perf_ibs_get_mem_lvl and Intel's pebs_data_source make them.
TEST(MemorySamples, AreRemoteOnlyBeyondTheOwnL3) {
    const auto level = [](uint64_t flags, uint64_t number, bool is_remote) {
        return pmu::decode_data_source((flags | PERF_MEM_LVL_HIT) << PERF_MEM_LVL_SHIFT |
                                       number << PERF_MEM_LVLNUM_SHIFT |
                                       uint64_t{is_remote} << PERF_MEM_REMOTE_SHIFT)
            .level;
    };
    EXPECT_EQ(level(PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1, PERF_MEM_LVLNUM_ANY_CACHE, false),
              MemoryLevel::l3);
    EXPECT_EQ(level(PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1, 0, false), MemoryLevel::l3);
    EXPECT_EQ(level(PERF_MEM_LVL_REM_CCE1, PERF_MEM_LVLNUM_ANY_CACHE, true), MemoryLevel::remote);
    EXPECT_EQ(level(PERF_MEM_LVL_REM_CCE1, 0, false), MemoryLevel::remote);
    EXPECT_EQ(level(PERF_MEM_LVL_REM_CCE2, 0, false), MemoryLevel::remote);
}

// The recording's samples are IP, TID, TIME, ADDR, ID, CPU, WEIGHT and DATA_SRC. Ours have the id first.
RecordBatch decode_recording(const std::string& file) {
    perf::Decoder decoder;
    const PlannedEvent loads{.period = 10009, .samples_memory = true};
    decoder.add_event(1, 0, perf::event_attributes(loads, result::StackMode::none, 0));
    RecordBatch batch;
    batch.horizon = UINT64_MAX;
    uint64_t data[2];  // Its offset and size.
    std::memcpy(data, &file[40], sizeof data);
    perf_event_header header{};
    for (uint64_t at = data[0], lost = 0; at < data[0] + data[1]; at += header.size) {
        std::memcpy(&header, &file[at], sizeof header);
        if (header.type != PERF_RECORD_SAMPLE) continue;
        std::vector<uint64_t> words(header.size / 8);
        std::memcpy(words.data(), &file[at], header.size);
        words.erase(words.begin() + 5);
        words.insert(words.begin() + 1, 1);
        decoder.decode(std::as_bytes(std::span(words)), batch, lost);
    }
    return batch;
}

TEST(MemorySamples, OfARealRecordingDecodeAsPerfPrintsThem) {
    const auto file = os::read_file(test::shared_data_directory() + "/perf-data/perf.data.weight_struct");
    if (!file) GTEST_SKIP() << "the public recordings are not in " << test::shared_data_directory();
    const RecordBatch batch = decode_recording(*file);
    const std::vector<SampleRecord>& samples = batch.samples;
    ASSERT_EQ(samples.size(), 14);

    std::map<MemoryLevel, std::pair<unsigned, unsigned>> by_level;  // Samples and cycles.
    std::set<uint64_t> locked;
    std::set<uint64_t> walked;
    for (const SampleRecord& sample : samples) {
        const pmu::DataSource source = pmu::decode_data_source(sample.details->data_source);
        EXPECT_TRUE(source.load && !source.store && !source.modified_elsewhere);
        ++by_level[source.level].first;
        by_level[source.level].second += sample.details->latency;
        if (source.locked) locked.insert(sample.details->data_address);
        if (source.tlb_miss) walked.insert(sample.details->data_address);
    }
    // From: perf script -F addr,data_src,weight
    EXPECT_EQ(by_level, (decltype(by_level){{MemoryLevel::l1, {4, 71 + 92 + 81 + 168}},
                                            {MemoryLevel::fill_buffer, {5, 225 + 96 + 70 + 89 + 249}},
                                            {MemoryLevel::l2, {1, 77}},
                                            {MemoryLevel::l3, {4, 240 + 70 + 117 + 80}}}));
    EXPECT_EQ(locked, (std::set<uint64_t>{0x4e7ca80, 0xffffc36abf0c631c}));
    EXPECT_EQ(walked, std::set<uint64_t>{0x448253ad3300});
}

}  // namespace
}  // namespace sepia::collector
