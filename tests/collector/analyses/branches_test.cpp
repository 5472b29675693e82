#include "collector/analyses/branches.h"

#include <gtest/gtest.h>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/decoder.h"
#include "tests/common/pmu/mock_machine.h"

namespace sepia::collector {
namespace {

std::vector<uint64_t> codes_of_taken_branches(const test::MockMachine& machine) {
    std::vector<uint64_t> codes;
    for (const PlannedEvent& planned : taken_branch_events(machine.catalog(), {}))
        codes.push_back(planned.event.registers->unit_mask << 8 | planned.event.registers->select);
    return codes;
}

// The codes are those of Intel's perfmon lists, and of AMD's Processor Programming Reference.
TEST(TakenBranches, HaveEachCoresOwnCodeOrElseAllBranchesStandIn) {
    using Codes = std::vector<uint64_t>;
    using test::MockMachine;
    EXPECT_EQ(codes_of_taken_branches(MockMachine("GenuineIntel-6-3F").with_pmu()), Codes{0x20c4});
    EXPECT_EQ(codes_of_taken_branches(MockMachine("AuthenticAMD-25-11").with_pmu()), Codes{0xc4});
    EXPECT_EQ(codes_of_taken_branches(MockMachine("GenuineIntel-6-97").with_hybrid_pmus()),
              (Codes{0x20c4, 0xc0c4}));
    EXPECT_EQ(codes_of_taken_branches(MockMachine("GenuineIntel-6-CC").with_hybrid_pmus()),
              (Codes{0xfbc4, 0xfbc4}));
    EXPECT_EQ(codes_of_taken_branches(MockMachine("GenuineIntel-6-96").with_pmu()), Codes{0xc4});
}

TEST(TakenBranches, AreSampledInUserModeAtAFixedPrimePeriod) {
    const pmu::Catalog catalog = test::MockMachine("GenuineIntel-6-55").with_pmu().catalog();
    const PlannedEvent usual = taken_branch_events(catalog, {}).at(0);
    EXPECT_EQ(std::tuple(usual.period, usual.frequency, usual.event.kernel), std::tuple(500009, 0, false));
    EXPECT_EQ(taken_branch_events(catalog, {.frequency = 5000}).at(0).period, 100003);
    EXPECT_EQ(taken_branch_events(catalog, {.period = 4000}).at(0).period, 4000);
    EXPECT_TRUE(taken_branch_events(catalog, {.with_kernel = true}).at(0).event.kernel);
}

// A return to user mode as the legacy kind records it, and a call of the kernel as the architectural one
// does.
std::vector<uint64_t> ends_from_perf(bool with_kernel) {
    const PlannedEvent planned{.event = {.kernel = with_kernel}, .period = 1, .records_branches = true};
    perf::Decoder decoder;
    decoder.add_event(1, 0, perf::event_attributes(planned, result::StackMode::none, 0));
    const std::vector<uint64_t> words{PERF_RECORD_SAMPLE | uint64_t{PERF_RECORD_MISC_USER} << 32,
                                      1,
                                      0x1000,
                                      0,
                                      0,
                                      0,
                                      2,
                                      0xffffffff81000000,
                                      0x1000,
                                      0,
                                      0xffe,
                                      UINT64_MAX,
                                      0};
    RecordBatch batch;
    uint64_t lost = 0;
    decoder.decode(std::as_bytes(std::span(words)), batch, lost);
    std::vector<uint64_t> ends;
    for (const BranchRecord& branch : batch.samples.at(0).details->branches)
        ends.insert(ends.end(), {branch.from, branch.to});
    return ends;
}

TEST(BranchesFromPerf, KeepAKernelAddressOnlyWhereTheKernelIsMeasured) {
    EXPECT_EQ(ends_from_perf(false), (std::vector<uint64_t>{0, 0x1000, 0xffe, 0}));
    EXPECT_EQ(ends_from_perf(true), (std::vector<uint64_t>{0xffffffff81000000, 0x1000, 0xffe, 0}));
}

}  // namespace
}  // namespace sepia::collector
