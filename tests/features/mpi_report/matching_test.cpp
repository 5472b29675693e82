// Matching against a model of MPI's own, and jobs that hang, die, outgrow the limit or are damaged.
#include <random>

#include "features/mpi/replay/replay.h"
#include "tests/features/mpi_report/made_report.h"

namespace sepia::test {
namespace {

namespace reading = analyzer::mpi;

// Rank 0 posts receives, some with wildcards, and ends them in any order, on either thread. The others send.
// Messages meet receives as in an MPI library, and each is sent at a time of its own.
class RandomTraffic {
public:
    explicit RandomTraffic(uint64_t seed) : random_(seed) {
        for (int step = 0; step < 600; ++step) {
            const uint64_t choice = random_() % 10;
            choice < 3 ? send() : choice < 6 ? post() : choice < 9 ? finish_one() : cancel_one();
        }
        while (!matched_.empty()) finish_one();
    }

    MadeJob job{4};
    std::map<reading::Time, reading::Time> sent_at;  // By the end of the receive.
    uint64_t sends = 0;

private:
    struct Item {
        Message message;
        Nanoseconds time = 0;
    };

    static bool fits(const Message& wanted, const Message& sent) {
        return (wanted.peer == traced::kAny || wanted.peer == sent.peer) &&
               (wanted.tag == traced::kAny || wanted.tag == sent.tag);
    }

    void call(uint32_t rank, const char* name, const Message& message) {
        job[rank].thread = random_() % 2;
        now_ += 1000;
        job[rank].sleep(now_).call(name, now_, {message});
    }

    void send() {
        const Item sent{with(Step::receive, 1 + random_() % 3, random_() % 2), now_ + 1000};
        call(sent.message.peer, "MPI_Send", with(Step::send, 0, sent.message.tag));
        ++sends;
        const auto wanted =
            std::ranges::find_if(posted_, [&](const Message& post) { return fits(post, sent.message); });
        if (wanted == posted_.end()) return unexpected_.push_back(sent);
        matched_.emplace_back(sent).message.request = wanted->request;
        posted_.erase(wanted);
    }

    void post() {
        const Message wanted = with(Step::post, random_() % 4 == 0 ? traced::kAny : 1 + random_() % 3,
                                    static_cast<int32_t>(random_() % 3) - 1, now_);
        call(0, "MPI_Irecv", wanted);
        const auto sent =
            std::ranges::find_if(unexpected_, [&](const Item& item) { return fits(wanted, item.message); });
        if (sent == unexpected_.end()) return posted_.push_back(wanted);
        matched_.emplace_back(*sent).message.request = wanted.request;
        unexpected_.erase(sent);
    }

    void finish_one() {
        if (matched_.empty()) return;
        const auto item = matched_.begin() + random_() % matched_.size();
        call(0, "MPI_Wait", item->message);
        sent_at[now_] = item->time;
        matched_.erase(item);
    }

    void cancel_one() {
        if (posted_.empty()) return;
        const auto post = posted_.begin() + random_() % posted_.size();
        call(0, "MPI_Wait", with(Step::cancelled, post->peer, post->tag, post->request));
        posted_.erase(post);
    }

    std::mt19937_64 random_;
    Nanoseconds now_ = kInitialized;
    std::vector<Message> posted_;
    std::vector<Item> unexpected_, matched_;
};

TEST(MpiMatching, AgreesWithALibrarysQueuesUnderWildcardsThreadsAndCancelling) {
    struct Pairs : reading::Listener {
        void on_delivery(const reading::Delivery& delivery) override {
            sent_at[delivery.receive.time.to] = delivery.send.time.from;
        }
        std::map<reading::Time, reading::Time> sent_at;
    };
    for (uint64_t seed = 1; seed <= 40; ++seed) {
        RandomTraffic traffic(seed);
        Pairs pairs;
        const reading::MessageCounts counts =
            replay(reading::load_job(traffic.job.parts(), {}, reading::Samples::left_out), pairs,
                   reading::Depth::waits)
                .messages;
        ASSERT_GT(traffic.sent_at.size(), 100U);
        ASSERT_EQ(pairs.sent_at, traffic.sent_at) << "seed " << seed;
        ASSERT_EQ(counts.unmatched_sends, traffic.sends - traffic.sent_at.size());
        ASSERT_EQ(counts.unmatched_receives, 0U);
    }
}

TEST(MpiMatching, ErasingMapAgreesWithTheStandardOne) {
    std::mt19937_64 random(1);
    reading::ErasingMap<uint64_t, uint64_t> map;
    std::map<uint64_t, uint64_t> model;
    for (int step = 0; step < 20'000; ++step) {
        const uint64_t key = random() % 200 * 0x1234'5678'9abc'def1;
        ASSERT_EQ(map.find(key) == nullptr ? 0 : *map.find(key), model.contains(key) ? model[key] : 0);
        if (random() % 2 == 0) {
            map[key] = model[key] = random();
        } else {
            map.erase(key);
            model.erase(key);
        }
        ASSERT_EQ(map.size(), model.size());
    }
}

TEST(MpiMatching, SpilledBlocksComeBackFromMemoryAndFile) {
    reading::Spill spill(10);
    std::vector<std::pair<std::string, reading::Spill::Ticket>> kept;
    for (const char* block : {"first", "too long for the rest", "fits", "second in the file"})
        kept.emplace_back(block, spill.put(block));
    for (const auto& [block, ticket] : kept) {
        std::string bytes(ticket.size, ' ');
        spill.get(ticket, bytes.data());
        EXPECT_EQ(bytes, block);
        EXPECT_EQ(ticket.is_in_file, block.size() > 5);
    }
}

TEST(MpiMatching, MessagesWithOneEndAreCountedAndFreedSendsAreNot) {
    MadeJob job(2);
    job[0]
        .call("MPI_Send", ms(0), {with(Step::send, 1, 1)})
        .call("MPI_Send", ms(0), {with(Step::send, 1, 1)});
    job[1].call("MPI_Recv", ms(0), {with(Step::receive, 0, 2)});
    for (uint64_t request = 1; request <= 5000; ++request) {
        job[0].call("MPI_Isend", job[0].now + 1, {with(Step::send, 1, 3, request)});
        job[1].call("MPI_Recv", job[0].now, {with(Step::receive, 0, 3)});
    }
    const json report = job.report();
    EXPECT_EQ(report["matched_messages"], 5000);
    EXPECT_EQ(report["unmatched_sends"], 2);
    EXPECT_EQ(report["unmatched_receives"], 1);
}

TEST(MpiFaults, ADeadlockIsToldAsARingAndEachRanksCallIsListed) {
    MadeJob job(4);
    job[3].call("MPI_Send", ms(1), {with(Step::send, 2, 9)}).compute("forever", ms(2000));
    for (MadeRank& rank : job) rank.hangs = true;
    job[0].call("MPI_Recv", ms(1000), {with(Step::awaits_receive, 1, 5)}).commit();
    job[0].sleep(ms(0)).call("MPI_Recv", ms(2000), {with(Step::awaits_receive, 1, 5)});
    job[1].call("MPI_Barrier", ms(2000), {all_of()});
    job[2].call("MPI_Waitall", ms(2000),
                {with(Step::awaits_receive, 3, 9, 1), with(Step::awaits_receive, traced::kAny, 4, 2)});
    const json report = mpi_report(job.parts());
    EXPECT_EQ(report["deadlock"],
              "rank 0 waits in MPI_Recv for rank 1, which waits in MPI_Barrier for rank 0");
    Words rows;
    for (const json& row : report["unfinished"])
        rows.push_back(
            json::array({row["rank"], row["in_call"], row["call"], row["seconds"], row["waits_for"]}).dump());
    EXPECT_EQ(rows,
              (Words{R"([3,false,"MPI_Send",1.999,null])", R"([0,true,"MPI_Recv",2,"rank 1 to send tag 5"])",
                     R"([1,true,"MPI_Barrier",2,"ranks 0, 2-3 to join"])",
                     R"([2,true,"MPI_Waitall",2,"any rank to send tag 4"])"}));
}

TEST(MpiFaults, RanksThatWaitForOneThatDiedAreNoDeadlock) {
    MadeJob job(3);
    for (const int32_t rank : {0, 1}) {
        job[rank].hangs = true;
        job[rank].call("MPI_Waitany", ms(2000),
                       {with(Step::awaits_receive, 1 - rank, 0, 1), with(Step::awaits_receive, 2, 0, 2)});
    }
    const json report = mpi_report(job.parts());
    EXPECT_EQ(report["deadlock"], nullptr);
    EXPECT_EQ(report["unfinished"].size(), 3U);
}

TEST(MpiFaults, PastTheLimitTotalsAreExactAndNothingIsCalledUnmatched) {
    MadeJob job(2);
    job[0].compute("a", ms(100)).call("MPI_Send", ms(100), {with(Step::send, 1)}).sleep(ms(500));
    job[0].put<traced::Cutoff>({{0, ms(150)}});
    job[0].put<traced::SiteTotal>({{0, job[0].site("MPI_Send"), 2, 16, 40 * kMillisecond}});
    job[0].put<traced::PeerTotal>({{0, 1, 4, 2, 16}});
    for (const double time : {100, 200, 300}) job[1].call("MPI_Recv", ms(time), {with(Step::receive, 0)});
    job[1].call("MPI_Finalize", ms(500));
    const analyzer::Parts parts = job.parts();
    const json report = mpi_report(parts);
    EXPECT_EQ(report["messages"], json::parse(R"([{"from": 0, "to": 1, "count": 3, "bytes": 24}])"));
    EXPECT_EQ(report["totals_from_seconds"], 0.16);
    EXPECT_EQ(report["unmatched_messages"], 0);
    EXPECT_EQ(report["by_rank"][0]["computing_seconds"], 0.46);
    EXPECT_EQ(waits_of(report), Words{"late sender 1<0 100"});
    EXPECT_TRUE(report["unfinished"].empty());
    EXPECT_TRUE(analyzer::contains(report["warnings"].dump(), "size limit at 0.160 s, on rank 0"));
    EXPECT_EQ(mpi_report(parts, {.time = {0, 300'000}})["messages"][0]["count"], 1);
    const json of_main = mpi_report(parts, {.filters = {analyzer::parse_filter("function=main")}});
    EXPECT_TRUE(analyzer::contains(of_main["warnings"].dump(), "this filter leaves them out"));
}

TEST(MpiFaults, ADamagedChunkEndsOnlyItsOwnRank) {
    MadeJob job(2);
    job[1].commit();
    for (MadeRank& rank : job) rank.compute("work", ms(1)).call("MPI_Barrier", ms(2), {all_of()}).commit();
    job[1].made.part.feature_chunks[traced::kCallsKind].back().bytes.back() ^= 1;
    const json report = job.report();
    EXPECT_EQ(report["calls"], 4);
    EXPECT_TRUE(analyzer::contains(report["warnings"].dump(), "The calls of rank 1 end early"));
    EXPECT_TRUE(report["load_balance"].is_null());
}

TEST(MpiFaults, LostCallsLeaveTheEfficiencyUnknown) {
    MadeJob job(2);
    for (MadeRank& rank : job) rank.compute("work", ms(100));
    job[1].put(std::vector<traced::Gap>{{1, ms(50)}});
    const json report = job.report();
    EXPECT_TRUE(report["load_balance"].is_null());
    EXPECT_TRUE(analyzer::contains(report["warnings"].dump(), "Calls of rank 1 were lost"));
}

// No MPI would allow these, but a file can say them.
TEST(MpiFaults, CallsThatMakeNoSenseAreStillCounted) {
    const char* const names[] = {"MPI_Init",  "MPI_Finalize", "MPI_Send",   "MPI_Irecv",
                                 "MPI_Wait",  "MPI_Test",     "MPI_Mprobe", "MPI_Barrier",
                                 "MPI_Bcast", "MPI_Reduce",   "MPI_Scan"};
    for (uint64_t seed = 1; seed <= 30; ++seed) {
        std::mt19937_64 random(seed);
        const auto up_to = [&random](uint32_t count) { return static_cast<int32_t>(random() % count); };
        MadeJob job(3);
        for (MadeRank& rank : job) {
            rank.made.part.run.host = std::to_string(up_to(2));
            rank.communicator(up_to(3), {{0, up_to(3), up_to(2), 1U + up_to(4)}});
            for (int call = 0; call < 200; ++call) {
                std::vector<Message> messages(up_to(3));
                for (Message& message : messages)
                    message = {Step(up_to(11)), 1U * up_to(2), up_to(6) - 2, up_to(3) - 1, random(), 0,
                               1U * up_to(4)};
                rank.hangs = call == 199;
                rank.call(names[up_to(std::size(names))], rank.now + up_to(50'000), messages);
            }
        }
        ASSERT_EQ(mpi_report(job.parts())["calls"], 3 * 201) << "seed " << seed;
    }
}

}  // namespace
}  // namespace sepia::test
