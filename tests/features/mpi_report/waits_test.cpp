// Wait states, their causes and the critical path, of jobs in which every time is known.
#include "tests/features/mpi_report/made_report.h"
#include "tests/support/error_of.h"

namespace sepia::test {
namespace {

using analyzer::contains;

// Rank 1 waits 300 ms for rank 0, and then computes for 100 ms.
MadeJob late_sender() {
    MadeJob job(2);
    job[0]
        .compute("prepare c_clock_gettime", ms(300))
        .call("MPI_Send", ms(300), {with(Step::send, 1, 7, 0, 1000)});
    job[1].call("MPI_Recv", ms(300), {with(Step::receive, 0, 7, 0, 1000)}).compute("use", ms(400));
    return job;
}

TEST(MpiWaits, ALateSenderIsNamedWithItsOwnFunction) {
    const json report = late_sender().report();
    EXPECT_EQ(waits_of(report), Words{"late sender 1<0 300"});
    EXPECT_EQ(report["wait_states"][0]["function"], "prepare");
    EXPECT_EQ(report["late_rank"], 0);
    EXPECT_EQ(report["late_function"], "prepare");
    EXPECT_EQ(report["messages"], json::parse(R"([{"from": 0, "to": 1, "count": 1, "bytes": 1000}])"));
    EXPECT_EQ(report["message_sizes"],
              json::parse(R"([{"least_bytes": 512, "most_bytes": 1023, "count": 1, "bytes": 1000}])"));
    EXPECT_EQ(report["rows"][0],
              json::parse(R"({"call": "MPI_Recv", "calls": 1, "bytes": 1000, "seconds": 0.3})"));
}

TEST(MpiWaits, TheCriticalPathCrossesFromSenderToReceiver) {
    const json report = late_sender().report();
    EXPECT_EQ(report["critical_path"],
              json::parse(R"([{"function": "prepare", "rank": 0, "seconds": 0.3, "percent": 75},
                                                       {"function": "use", "rank": 1, "seconds": 0.1, "percent": 25}])"));
    EXPECT_NEAR(report["load_balance"], 200.0 / 300, 1e-9);
    EXPECT_NEAR(report["communication_efficiency"], 300.0 / 400, 1e-9);
}

TEST(MpiWaits, FiltersPickTheWaitersAndTheTime) {
    const analyzer::Parts parts = late_sender().finalize().parts();
    const auto filtered = [&parts](const char* filter) {
        return mpi_report(parts, {.filters = {analyzer::parse_filter(filter)}});
    };
    EXPECT_EQ(filtered("rank=1")["wait_states"][0]["function"], "prepare");
    EXPECT_TRUE(filtered("rank=1")["messages"].empty());
    EXPECT_EQ(waits_of(filtered("rank=0")), Words{});
    EXPECT_EQ(filtered("function=main")["calls"], 6);
    EXPECT_EQ(filtered("function!=main")["calls"], 0);
    EXPECT_EQ(waits_of(filtered("function!=main")), Words{});
    EXPECT_EQ(waits_of(mpi_report(parts, {.time = {110'000, 160'000}})), Words{"late sender 1<0 50"});
    EXPECT_TRUE(contains(error_of([&] { filtered("cpu=1"); }), "no meaning for MPI calls"));
}

TEST(MpiWaits, TheLateRankIsThatOfTheSelectedCalls) {
    MadeJob job(3);
    job[0].compute("prepare", ms(400)).call("MPI_Send", ms(400), {with(Step::send, 2)});
    job[1].compute("pack", ms(500)).call("MPI_Send", ms(500), {with(Step::send, 2)});
    job[2].call("MPI_Recv", ms(400), {with(Step::receive, 0)});
    const Message halo = with(Step::receive, 1);
    job[2].call({.site = job[2].site("MPI_Recv", "exchange"), .messages = {&halo, 1}}, ms(500));
    const analyzer::Parts parts = job.finalize().parts();
    EXPECT_EQ(mpi_report(parts)["late_rank"], 0);
    const json report = mpi_report(parts, {.filters = {analyzer::parse_filter("function=exchange")}});
    EXPECT_EQ(waits_of(report), Words{"late sender 2<1 100"});
    EXPECT_EQ(report["late_rank"], 1);
}

TEST(MpiWaits, ASenderThatSleptIsSaidToBeOffTheCpu) {
    MadeJob job(2);
    job[0].sleep(ms(300)).call("MPI_Send", ms(300), {with(Step::send, 1)});
    job[1].call("MPI_Recv", ms(300), {with(Step::receive, 0)});
    EXPECT_EQ(job.report()["late_function"], "[off the CPU]");
}

TEST(MpiWaits, OnlyASendThatLastsUntilItsReceiveHasALateReceiver) {
    MadeJob job(2);
    job[0].call("MPI_Send", ms(1), {with(Step::send, 1)}).call("MPI_Bsend", ms(100), {with(Step::send, 1)});
    job[0].call("MPI_Send", ms(301), {with(Step::send, 1)});
    job[0]
        .call("MPI_Isend", ms(301), {with(Step::send, 1, 0, 5)})
        .call("MPI_Wait", ms(352), {with(Step::send_done, 1, 0, 5)});
    for (const double time : {50, 60, 300, 351})
        job[1].compute("busy", ms(time)).call("MPI_Recv", ms(time + 1), {with(Step::receive, 0)});
    const json report = job.report();
    EXPECT_EQ(waits_of(report), Words{"late receiver 0<1 250"});
    EXPECT_EQ(report["wait_states"][0]["function"], "busy");
}

TEST(MpiWaits, ACallForSeveralMessagesWaitsOnceAndForTheLast) {
    MadeJob job(3);
    for (const int32_t peer : {1, 2}) job[0].call("MPI_Irecv", ms(0), {with(Step::post, peer, 0, peer)});
    job[0].call("MPI_Waitall", ms(200), {with(Step::receive, 1, 0, 1), with(Step::receive, 2, 0, 2)});
    job[1].compute("a", ms(200)).call("MPI_Send", ms(200), {with(Step::send, 0)});
    job[2].compute("b", ms(100)).call("MPI_Send", ms(100), {with(Step::send, 0)});
    EXPECT_EQ(waits_of(job.report()), Words{"late sender 0<1 200"});
}

TEST(MpiWaits, ProbesAndBareLoopsOfPollsWaitButPollsAmidWorkDoNot) {
    MadeJob job(2);
    for (const double time : {100, 300, 700, 1500})
        job[0].compute("a", ms(time)).call("MPI_Send", ms(time), {with(Step::send, 1)});
    job[1]
        .call("MPI_Probe", ms(100), {with(Step::probed, 0)})
        .call("MPI_Recv", ms(100), {with(Step::receive, 0)});
    job[1]
        .call("MPI_Mprobe", ms(300), {with(Step::post, 0, 0, 1)})
        .call("MPI_Wait", ms(300), {with(Step::receive, 0, 0, 1)});
    for (const auto& [until, polls] : {std::pair(700, 4'000'000), {1500, 800}}) {
        job[1].call("MPI_Irecv", job[1].now, {with(Step::post, 0, 0, until)});
        job[1].call(
            {.site = job[1].site("MPI_Test"), .is_idle = true, .inside = 30U * polls, .count = 1U * polls},
            ms(until));
        job[1].call("MPI_Test", ms(until), {with(Step::receive, 0, 0, until)});
    }
    EXPECT_EQ(waits_of(job.report()), Words{"late sender 1<0 700"});
}

// The ranks come at 100, 300, 0 and 200 ms, and all leave at 300.
Words waits_in(const char* call, int32_t root) {
    MadeJob job(4);
    uint32_t rank = 0;
    for (const double time : {100, 300, 0, 200})
        job[rank++].compute("a", ms(time)).call(call, ms(300), {all_of(0, root)});
    Words waits = waits_of(job.report());
    for (std::string& wait : waits) wait.erase(0, std::strlen("wait at collective "));
    return waits;
}

TEST(MpiWaits, EachKindOfCollectiveWaitsForThoseWhoseDataItNeeds) {
    EXPECT_EQ(waits_in("MPI_Barrier", traced::kNoRank), (Words{"0<1 200", "2<1 300", "3<1 100"}));
    EXPECT_EQ(waits_in("MPI_Bcast", 3), (Words{"0<3 100", "2<3 200"}));
    EXPECT_EQ(waits_in("MPI_Reduce", 3), Words{"3<1 100"});
    EXPECT_EQ(waits_in("MPI_Scan", traced::kNoRank), (Words{"2<1 300", "3<1 100"}));
}

TEST(MpiWaits, RanksWaitInMpiFinalizeToo) {
    MadeJob job(2);
    job[1].compute("a", ms(200));
    for (MadeRank& rank : job) rank.call("MPI_Finalize", ms(201));
    EXPECT_EQ(waits_of(mpi_report(job.parts())), Words{"wait at collective 0<1 200"});
}

TEST(MpiWaits, CollectivesOfTwoCommunicatorsAreKeptApartAndMayEndLater) {
    MadeJob job(4);
    for (int32_t rank = 0; rank < 4; ++rank) job[rank].communicator(10 + rank % 2, {{0, rank % 2, 2, 2}});
    job[0].call("MPI_Barrier", ms(100), {all_of(1)});
    job[2].compute("a", ms(100)).call("MPI_Barrier", ms(100), {all_of(1)});
    Message start = all_of(1);
    start.request = 3;
    Message end = start;
    end.step = Step::collective_done;
    job[1].call("MPI_Ibarrier", ms(0), {start}).compute("a", ms(30)).call("MPI_Wait", ms(80), {end});
    job[3].compute("a", ms(80)).call("MPI_Ibarrier", ms(80), {start}).call("MPI_Wait", ms(80), {end});
    EXPECT_EQ(waits_of(job.report()), (Words{"wait at collective 0<2 100", "wait at collective 1<3 50"}));
}

TEST(MpiWaits, TheCauseIsTheExtraWorkAndNotWhatRanDuringTheWait) {
    MadeJob job(4);
    job[2].compute("extra", ms(200));
    for (MadeRank& rank : job)
        rank.compute("common", rank.now + 500 * kMillisecond).call("MPI_Barrier", ms(700), {all_of()});
    const json report = job.report();
    EXPECT_EQ(report["late_rank"], 2);
    EXPECT_EQ(report["late_function"], "extra");
}

TEST(MpiWaits, WaitingThatIsPassedOnLeadsBackToTheFirstRank) {
    MadeJob job(4);
    job[3].compute("slow", ms(300)).call("MPI_Send", ms(300), {with(Step::send, 2)});
    for (const int32_t rank : {2, 1, 0}) {
        job[rank].call("MPI_Recv", ms(302 - rank), {with(Step::receive, rank + 1)});
        if (rank != 0)
            job[rank]
                .compute("quick", ms(303 - rank))
                .call("MPI_Send", job[rank].now, {with(Step::send, rank - 1)});
    }
    const json report = job.report();
    EXPECT_EQ(waits_of(report), (Words{"late sender 0<1 302", "late sender 1<2 301", "late sender 2<3 300"}));
    EXPECT_EQ(report["wait_states"][0]["function"], "[in MPI]");
    EXPECT_EQ(report["late_rank"], 3);
    EXPECT_EQ(report["late_function"], "slow");
    EXPECT_NEAR(report["by_rank"][0]["caused_seconds"], 0.9, 0.001);
}

TEST(MpiWaits, NoRankIsBlamedWhereAllTakeTurns) {
    MadeJob job(4);
    for (uint32_t turn = 0; turn < 4; ++turn) {
        job[turn].compute("a", ms(100 * (turn + 1)));
        for (MadeRank& rank : job) rank.call("MPI_Barrier", ms(100 * (turn + 1)), {all_of()});
    }
    const analyzer::Parts parts = job.finalize().parts();
    EXPECT_EQ(mpi_report(parts)["late_rank"], nullptr);
    EXPECT_EQ(features::mpi_reports().reports.front().findings(parts, {}).at(0).kind, "mpi-waiting");
}

TEST(MpiWaits, AdviceNamesTheLateRankAndHasNothingForAnEvenJob) {
    const analyzer::Finder find = features::mpi_reports().reports.front().findings;
    const analyzer::Finding finding = find(late_sender().finalize().parts(), {}).at(0);
    EXPECT_EQ(std::tuple(finding.kind, finding.function, finding.seconds),
              std::tuple("late-rank", "prepare", 0.3));
    MadeJob even(2);
    for (MadeRank& rank : even) rank.compute("a", ms(500)).call("MPI_Barrier", ms(501), {all_of()});
    EXPECT_TRUE(find(even.finalize().parts(), {}).empty());
    EXPECT_TRUE(find(analyzer::sixty_thirty_ten().parts(), {}).empty());
}

json ring_report(const RingJob& ring) {
    std::vector<result::Part> parts;
    ring.make([&parts](result::Part part) { parts.push_back(std::move(part)); });
    return mpi_report({"ring", std::move(parts)});
}

TEST(MpiWaits, StepsShorterThanASampleStillShowTheLateFunction) {
    const json report = ring_report({.steps = 2500});
    EXPECT_EQ(report["matched_messages"], 2 * 4 * 2500);
    EXPECT_EQ(report["late_rank"], 2);
    EXPECT_EQ(report["late_function"], "refine");
    // Rank 0 is no neighbour of it: its own are late because they waited a step before.
    EXPECT_GT(report["by_rank"][0]["caused_seconds"], 0.9 * report["wait_seconds"].get<double>());
    // The mean step is 315 us, and 465 us on the late rank.
    EXPECT_NEAR(report["load_balance"], (3 * 315.0 + 465) / 4 / 465, 0.002);
    EXPECT_NEAR(report["critical_path_seconds"], report["elapsed_seconds"], 1e-6);
    EXPECT_EQ(report["critical_path"][0]["rank"], 2);
    EXPECT_NEAR(report["critical_path"][0]["seconds"], 2500 * 315e-6, 0.05);
}

TEST(MpiClocks, HostsThatAreOffOrDriftGiveTheWaitsOfOneClock) {
    const double waited = ring_report({.steps = 800})["wait_seconds"];
    for (const auto& [offset, drift] :
         {std::pair<int64_t, double>(3e6, 0), {-40e6, 0}, {3600e9, 0}, {1e6, 1e-4}, {0, -1e-4}}) {
        SCOPED_TRACE(testing::Message() << offset << " " << drift);
        const json report = ring_report({.steps = 800, .ranks_on_host = 1, .offset = offset, .drift = drift});
        EXPECT_EQ(report["received_before_sent"], 0);
        // Messages fix a clock only to within their latency, and each of three ranks waits once a step.
        EXPECT_NEAR(report["wait_seconds"], waited, 3 * 800 * 2 * to_seconds(RingJob::kLatency));
        EXPECT_NEAR(report["clock_correction_seconds"], 3e-9 * std::abs(offset), 1e-4);
        EXPECT_EQ(report["late_function"], "refine");
    }
}

}  // namespace
}  // namespace sepia::test
