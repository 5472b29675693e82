#include <gtest/gtest.h>

#include <random>

#include "analyzer/render/render.h"
#include "common/result/feature_table.h"
#include "features/gpu/device_clock.h"
#include "features/gpu/gpu_findings.h"
#include "features/gpu/gpu_report.h"
#include "features/gpu/gpu_survey.h"
#include "features/gpu/offload_ledger.h"
#include "tests/features/collected.h"

namespace sepia::analyzer::gpu {
namespace {

using collector::gpu::OffloadLedger;
using result::Offload;
using result::OffloadKind;

// Plays the layer. Times are in microseconds, by the host's clock.
class ATraceOfOpencl : public testing::Test {
protected:
    static constexpr uint32_t kPid = test::Collected::kPid;
    static constexpr Nanoseconds kDeviceClock = 1'800'000'000 * kSecond;

    void begin(collector::OpenLedger ledger = collector::open_ledger<OffloadLedger>) {
        run_.emplace(std::vector{ledger});
        run_->task(0, collector::ExecRecord{"app"});
        for (const uint64_t number : {1, 2}) send(1, SEPIA_OPENCL_QUEUE, SepiaOpenclQueue{7, number}, "card");
    }

    void send_bytes(uint64_t time, uint32_t kind, std::string_view bytes) {
        run_->batch.shim_records.push_back({time * kMicrosecond, kPid, kPid, kind,
                                            run_->batch.copy(std::as_bytes(std::span(bytes))),
                                            &collector::gpu::kOpenclShim});
    }

    void send(uint64_t time, uint32_t kind, const auto& head, const std::string& text = "") {
        send_bytes(time, kind, std::string(reinterpret_cast<const char*>(&head), sizeof head) + text);
    }

    // The call takes 10, and the device stamps it after 4.
    uint64_t queue(const std::string& name, uint64_t at, uint32_t kind = SEPIA_OPENCL_KERNEL,
                   uint64_t number = 1) {
        send(at, SEPIA_OPENCL_BARE_CALL, SepiaOpenclCall{++id_, number, 1000, 0, kind}, name);
        send(at + 10, SEPIA_OPENCL_RETURN, SepiaOpenclReturn{id_, at * kMicrosecond});
        return id_;
    }

    void finish(uint64_t id, uint64_t at, uint64_t start, uint64_t end) {
        const auto stamp = [](uint64_t time) { return kDeviceClock + time * kMicrosecond; };
        send(end + 10, SEPIA_OPENCL_DONE, SepiaOpenclDone{id, 0, stamp(at + 4), stamp(start), stamp(end)});
    }

    void run(const std::string& name, uint64_t at, uint64_t start, uint64_t end,
             uint32_t kind = SEPIA_OPENCL_KERNEL, uint64_t number = 1) {
        finish(queue(name, at, kind, number), at, start, end);
    }

    result::Part end_part(uint64_t time, bool is_last = true) {
        if (is_last) send(time, collector::gpu::kLastOpenclRecord, SepiaOpenclSettings{});
        std::ranges::stable_sort(run_->batch.shim_records, {}, &collector::ShimRecord::time);
        result::Part part = run_->end_part(time);
        part.run.analysis = kAnalysis;
        return part;
    }

    Parts end(uint64_t time) { return {"made", {end_part(time)}}; }

    std::optional<test::Collected> run_;
    uint64_t id_ = 0;
};

TEST_F(ATraceOfOpencl, CountsQueuesThatOverlapOnceAndTellsDelayFromWantOfWork) {
    begin();
    run("a", 1000, 2000, 5000);
    run("b", 1500, 4000, 7000, SEPIA_OPENCL_TO_HOST, 2);
    run("a", 10'000, 10'500, 11'000);
    const Parts parts = end(20'000);
    const GpuSurvey survey = survey_calls(parts, {});
    ASSERT_EQ(survey.devices.size(), 1U);
    const DeviceUse use = survey.all_devices();
    EXPECT_EQ(use.busy, 5500 * kMicrosecond);
    EXPECT_NEAR(use.delayed, 1500 * kMicrosecond, 20 * kMicrosecond);
    EXPECT_NEAR(use.unfed, 3000 * kMicrosecond, 10 * kMicrosecond);
    EXPECT_EQ(survey.sum_of(OffloadKind::kernel).device_time, 3500 * kMicrosecond);

    const GpuSurvey of_one = survey_calls(parts, {.filters = {parse_filter("gpu-command=b")}});
    EXPECT_EQ(of_one.commands.size(), 1U);
    EXPECT_EQ(of_one.all_devices().busy, use.busy);
    const GpuSurvey cut = survey_calls(parts, {.time = {6000, 8000}});
    EXPECT_NEAR(cut.commands.at(0).sum.device_time, 1000 * kMicrosecond, 10 * kMicrosecond);
    EXPECT_EQ(cut.all_devices().total(), 2000 * kMicrosecond);
}

TEST_F(ATraceOfOpencl, DoesNotTakeAPauseForIdleTime) {
    begin();
    run("a", 1000, 1100, 2000);
    run_->task(3000, collector::PauseRecord{true});
    run_->task(8000, collector::PauseRecord{false});
    run("a", 9000, 9100, 10'000);
    EXPECT_EQ(survey_calls(end(20'000), {}).all_devices().unfed, 0U);
}

TEST_F(ATraceOfOpencl, KnowsNoIdleTimeWhereTheDeviceGaveTimesThatCannotBe) {
    begin();
    run("a", 1000, 1100, 2000);
    send(4000, SEPIA_OPENCL_DONE, SepiaOpenclDone{queue("b", 3000), 0, 1, 2, kDeviceClock});
    const GpuSurvey survey = survey_calls(end(5000), {});
    EXPECT_FALSE(survey.all_devices().is_whole);
    EXPECT_EQ(survey.commands.at(1).sum.timed_calls, 0U);
    EXPECT_TRUE(survey.caveats.at(0).text.starts_with("The device gave no times for 1 call, such as b."));
}

TEST_F(ATraceOfOpencl, KeepsExactTotalsPastItsLimit) {
    begin([](collector::LedgerContext& context) -> std::unique_ptr<collector::Ledger> {
        return std::make_unique<OffloadLedger>(context, OffloadLedger::Limits{.single_rows = 10});
    });
    for (uint64_t at = 1000; at <= 100'000; at += 1000)
        run("copy", at, at + 100, at + 400, SEPIA_OPENCL_TO_DEVICE);
    const result::Part part = end_part(200'000);
    EXPECT_EQ(result::read_rows<Offload>(part).size(), 11U);
    const GpuSurvey survey = survey_calls({"made", {part}}, {});
    const CallSum& sum = survey.commands.at(0).sum;
    EXPECT_EQ(std::tuple(sum.calls, sum.amount, sum.device_time),
              std::tuple(100U, 100'000U, 30 * kMillisecond));
    EXPECT_EQ(survey.all_devices().busy, 3 * kMillisecond);
    EXPECT_TRUE(survey.caveats.at(0).text.starts_with("From 0.011 s on"));
}

TEST_F(ATraceOfOpencl, GivesAKernelThatOutlastsAPartToTheNext) {
    begin();
    const uint64_t id = queue("long", 1000);
    EXPECT_FALSE(has_offloads(end_part(2000, false)));
    finish(id, 1000, 1100, 3000);
    const result::Part part = end_part(4000);
    const Offload row = result::read_rows<Offload>(part).at(0);
    EXPECT_EQ(row.device_time, 1900 * kMicrosecond);
    EXPECT_EQ(test::path_of(part, row.labels) + test::path_of(part, row.queue), "/long/card/1");
}

TEST_F(ATraceOfOpencl, HasNoFindingWhereTheDeviceIsKeptBusy) {
    begin();
    for (uint64_t at = 1000; at < 1'000'000; at += 100'000) run("a", at, at + 100, at + 99'000);
    EXPECT_TRUE(gpu_findings(end(1'100'000), {}).empty());
}

TEST_F(ATraceOfOpencl, FindsAnIdleDeviceHeavyTransfersTinyKernelsAndSlowBuilds) {
    begin();
    send(10, SEPIA_OPENCL_BARE_CALL, SepiaOpenclCall{.id = 999'999, .kind = SEPIA_OPENCL_BUILD},
         "clBuildProgram");
    send(1'000'010, SEPIA_OPENCL_RETURN, SepiaOpenclReturn{999'999});
    run("copy", 1'100'000, 1'100'100, 1'400'100, SEPIA_OPENCL_TO_DEVICE);
    for (uint64_t at = 1'500'000; at < 2'400'000; at += 30) run("tiny", at, at + 10, at + 12);
    std::map<std::string, double> seconds;
    for (const Finding& finding : gpu_findings(end(2'500'000), {}))
        seconds[finding.kind] = finding.seconds.value_or(0);
    EXPECT_NEAR(seconds["gpu-idle"], 0.1 + 0.9 * 18 / 30, 0.19);
    seconds.erase("gpu-idle");
    EXPECT_EQ(seconds, (std::map<std::string, double>{
                           {"gpu-build", 1}, {"gpu-tiny-commands", 0.3}, {"gpu-transfers", 0.3}}));
}

// A target can write anything to its rings.
TEST_F(ATraceOfOpencl, GivesAReportWhateverTheRecordsHold) {
    std::mt19937_64 random(1);
    begin();
    for (uint64_t time = 10; time < 20'000; ++time) {
        std::vector<uint64_t> words(random() % 8);
        for (uint64_t& word : words) word = random() % 4 != 0 ? random() % 6 : random() >> (random() % 64);
        const uint32_t kind = 2 + random() % 7;
        send_bytes(time, kind,
                   {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t)});
    }
    const Parts parts = end(30'000);
    EXPECT_GT(survey_calls(parts, {}).sum_of(OffloadKind::kernel).calls, 10U);
    Output output;
    render(gpu_report(parts, {}), Format::text, output);
    EXPECT_NE(output.text().find("On the device"), std::string::npos);
}

TEST(ADevicesClock, IsFollowedThroughDriftAndAFirstCallThatTakesLong) {
    std::mt19937_64 random(1);
    for (const double drift : {0.0, 1e-4, -1e-4}) {
        std::vector<Offload> rows;
        std::vector<Nanoseconds> due;
        for (Nanoseconds start = kSecond; start < 20 * kSecond; start += 10 * kMillisecond) {
            const Nanoseconds lead = rows.empty() ? 5 * kMillisecond : random() % 5000;
            const auto queued =
                static_cast<Nanoseconds>(static_cast<double>(start + lead) * (1 + drift)) + 123 * kSecond;
            rows.push_back({.start = start,
                            .host_time = lead + random() % 5000,
                            .seen_after = lead + kMillisecond,
                            .queued = queued,
                            .delay = 20'000,
                            .device_time = 100'000,
                            .knows_queued = true});
            due.push_back(lead + 20'000);
        }
        std::vector<const Offload*> commands(rows.size());
        std::ranges::transform(rows, commands.begin(), [](const Offload& row) { return &row; });
        const std::vector<Nanoseconds> delays = delays_on_host(commands);
        for (size_t index = 0; index < rows.size(); ++index)
            ASSERT_NEAR(delays[index], due[index], 6000) << index;
    }
}

}  // namespace
}  // namespace sepia::analyzer::gpu
