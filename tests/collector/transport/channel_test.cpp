// Both ends of a channel: runtime/transport writes, and collector/transport reads.
#include "collector/transport/channel.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <random>
#include <sstream>
#include <thread>

#include "common/os/files.h"
#include "runtime/transport/channel.h"

namespace sepia::collector::transport {
namespace {

constexpr uint32_t kRingBytes = 4096;
constexpr uint32_t kNoSuchThread = 0x7fff0000;  // Above any pid_max.
constexpr size_t kFillsARecordOf64 = 64 - sizeof(SepiaRecord);

using Texts = std::vector<std::string>;

SepiaWriter own_writer() {
    return {.pid = static_cast<uint32_t>(::getpid()), .tid = static_cast<uint32_t>(::gettid())};
}

struct BothEnds {
    explicit BothEnds(size_t rings, Channel::Capacity capacity = {})
        : reader([&] {
              capacity.total_bytes = rings * kRingBytes;
              capacity.least_ring_bytes = kRingBytes;
              return capacity;
          }()) {
        EXPECT_TRUE(sepia_open_channel(&target, reader.address().c_str()));
    }
    ~BothEnds() { sepia_close_channel(&target); }

    // It reserves more than it uses, as a shim may.
    bool send_as(SepiaWriter& from, const std::string& text, Nanoseconds time = os::now(), uint32_t spare = 0,
                 SepiaUrgency urgency = SEPIA_ORDINARY) {
        SepiaDraft draft{};
        if (!sepia_reserve(&target, &from, &draft, 1, time, text.size() + spare, urgency)) return false;
        std::memcpy(draft.record + 1, text.data(), text.size());
        sepia_commit(&target, &draft, text.size());
        return true;
    }
    bool send(const std::string& text) { return send_as(writer, text); }

    Texts read(Nanoseconds horizon = os::now()) {
        Texts texts;
        reader.read(horizon,
                    [&](const SepiaRecord&, std::string_view payload) { texts.emplace_back(payload); });
        return texts;
    }

    SepiaRing& ring() const { return *sepia_ring(target.header, writer.ring); }

    Channel reader;
    SepiaChannel target{};
    SepiaWriter writer = own_writer();
};

template <class Work>
int exit_status_of_child(Work work) {
    const pid_t child = ::fork();
    if (child == 0) ::_exit(work());
    int status = -1;
    ::waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

size_t system_v_bytes_mapped() {
    size_t bytes = 0;
    std::istringstream maps(os::read_file("/proc/self/maps").value());
    for (std::string line; std::getline(maps, line);) {
        if (line.find("/SYSV") != std::string::npos)
            bytes +=
                std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
    }
    return bytes;
}

TEST(Channel, EachRecordArrivesWholeAndInOrderOrIsCountedAsTheRingsWrap) {
    for (unsigned seed = 1; seed <= 12; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        BothEnds ends(1 + seed % 4);
        Texts expected;
        uint64_t refused = 0;
        for (int turn = 0; turn < 2000; ++turn) {
            const std::string text = std::to_string(turn) + std::string(random() % 700, 'a' + turn % 26);
            const bool is_sent = ends.send_as(ends.writer, text, os::now(), random() % 200);
            ASSERT_TRUE(is_sent || !expected.empty()) << "an empty channel has room";
            if (is_sent) expected.push_back(text);
            refused += is_sent ? 0 : 1;
            if (random() % 20 != 0) continue;
            ASSERT_EQ(ends.read(), std::exchange(expected, {}));
            ASSERT_EQ(ends.reader.lost(), refused);
        }
        EXPECT_GT(refused, 0U);
        EXPECT_GT(ends.ring().head, 4 * kRingBytes);
    }
}

TEST(Channel, OneThreadCanFillEveryRingAndAnUrgentRecordStillFits) {
    BothEnds ends(8, {.keeps_room_for_urgent = true});
    for (int turn = 0; turn < 1000; ++turn) ends.send(std::string(kFillsARecordOf64, 'x'));
    EXPECT_TRUE(ends.send_as(ends.writer, "urgent", os::now(), 0, SEPIA_URGENT));
    constexpr size_t kFit = 8 * (kRingBytes - kRingBytes / 8) / 64;
    const Texts texts = ends.read();
    ASSERT_EQ(texts.size(), kFit + 1);
    EXPECT_EQ(texts.back(), "urgent");
    EXPECT_EQ(ends.reader.lost(), 1000 - kFit);
}

TEST(Channel, RingsAreMergedByTimeUpToTheHorizon) {
    BothEnds ends(4);
    SepiaWriter other = own_writer();
    for (const Nanoseconds time : {10, 40, 50}) ends.send_as(ends.writer, std::to_string(time), time);
    for (const Nanoseconds time : {20, 30, 60}) ends.send_as(other, std::to_string(time), time);
    EXPECT_NE(ends.writer.ring, other.ring);
    EXPECT_EQ(ends.read(45), (Texts{"10", "20", "30", "40"}));
    EXPECT_EQ(ends.read(60), (Texts{"50", "60"}));
}

TEST(Channel, ARecordFromAClockThatIsAheadHoldsNothingUp) {
    BothEnds ends(1);
    ends.send_as(ends.writer, "ahead", os::now() + 1000 * kSecond);
    EXPECT_EQ(ends.read(), Texts{"ahead"});
}

TEST(Channel, MoreThreadsThanRingsLoseNothingUncounted) {
    constexpr uint32_t kThreads = 6;
    constexpr uint32_t kEach = 20000;
    BothEnds ends(3);
    std::atomic<uint32_t> finished = 0;
    std::vector<std::jthread> threads;
    for (uint32_t count = 0; count < kThreads; ++count) {
        threads.emplace_back([&] {
            SepiaWriter writer = own_writer();
            for (uint32_t turn = 1; turn <= kEach; ++turn) {
                if (!ends.send_as(writer, std::to_string(turn) + " " + std::to_string(writer.tid)))
                    ::sched_yield();
            }
            ++finished;
        });
    }
    std::map<uint32_t, uint64_t> last_turn;
    uint64_t received = 0;
    for (bool is_last = false; !is_last; ::sched_yield()) {
        is_last = finished == kThreads;
        ends.reader.read(os::now(), [&](const SepiaRecord& record, std::string_view payload) {
            const uint64_t turn = std::stoull(std::string(payload));
            EXPECT_EQ(payload, std::to_string(turn) + " " + std::to_string(record.tid));
            EXPECT_LT(std::exchange(last_turn[record.tid], turn), turn);
            ++received;
        });
    }
    EXPECT_EQ(received + ends.reader.lost(), kThreads * kEach);
}

TEST(Channel, ASignalHandlerCanWriteInTheMiddleOfItsThreadsRecord) {
    BothEnds ends(2);
    SepiaDraft outer{};
    ASSERT_TRUE(sepia_reserve(&ends.target, &ends.writer, &outer, 1, os::now(), 5, SEPIA_ORDINARY));
    EXPECT_TRUE(ends.send("inner"));
    std::memcpy(outer.record + 1, "outer", 5);
    sepia_commit(&ends.target, &outer, 5);
    EXPECT_EQ(ends.read(), (Texts{"outer", "inner"}));
}

TEST(Channel, TheRingOfAWriterThatDiedInARecordIsFreedAndThatOfALiveOneIsNot) {
    BothEnds ends(1);
    SepiaDraft draft{};
    ASSERT_EQ(0, exit_status_of_child([&] {
                  SepiaWriter writer = own_writer();
                  ends.send_as(writer, "last words");
                  return sepia_reserve(&ends.target, &writer, &draft, 1, os::now(), 8, SEPIA_ORDINARY) ? 0
                                                                                                       : 1;
              }));
    EXPECT_FALSE(ends.send("refused"));
    EXPECT_EQ(ends.read(), Texts{"last words"});
    ends.read();
    ASSERT_TRUE(sepia_reserve(&ends.target, &ends.writer, &draft, 1, os::now(), 0, SEPIA_ORDINARY));
    for (const Nanoseconds later : {0, 10, 20}) ends.read(os::now() + later * kSecond);
    sepia_commit(&ends.target, &draft, 0);
    EXPECT_EQ(ends.read(), Texts{""});
}

TEST(Channel, AWriterFromAnotherPidNamespaceIsGivenUpOnlyAfterSeconds) {
    BothEnds ends(1);
    SepiaWriter foreign{.tid = kNoSuchThread};
    SepiaDraft draft{};
    ASSERT_TRUE(sepia_reserve(&ends.target, &foreign, &draft, 1, 1, 0, SEPIA_ORDINARY));
    for (const Nanoseconds seconds : {1, 2, 4}) {
        ends.read(seconds * kSecond);
        EXPECT_EQ(ends.ring().writer == 0, seconds == 4);
    }
    sepia_commit(&ends.target, &draft, 0);
    EXPECT_EQ(ends.read(), Texts{});
    EXPECT_EQ(ends.reader.lost(), 1U);
}

TEST(Channel, ADamagedLengthOrHeadCostsOnlyWhatWasUnreadAndIsCounted) {
    for (const uint64_t damage : {0U, 7U, 1000U, UINT32_MAX}) {
        for (const bool hits_head : {false, true}) {
            BothEnds ends(1);
            ends.send("before");
            if (hits_head) {
                ends.ring().head = ~damage - 8;
            } else {
                reinterpret_cast<SepiaRecord*>(ends.target.mapped[0])->bytes = damage;
            }
            EXPECT_EQ(ends.read(), Texts{});
            EXPECT_EQ(ends.reader.lost(), 1U);
            ends.send("after");
            EXPECT_EQ(ends.read(), Texts{"after"}) << damage << " " << hits_head;
        }
    }
}

TEST(Channel, RandomDamageNeverLeadsTheReaderOutOfARing) {
    for (unsigned seed = 1; seed <= 50; ++seed) {
        std::mt19937 random(seed);
        BothEnds ends(1, {.settings_bytes = 1});
        const char* start = &ends.reader.settings<char>() - sizeof(SepiaRing) - sizeof(SepiaChannelHeader) +
                            ends.target.shape.header_bytes;
        for (int turn = 0; turn < 200; ++turn) {
            ends.send(std::string(random() % 300, 'x'));
            ends.target.mapped[0][random() % kRingBytes] = static_cast<char>(random());
            if (turn % 5 == 0)
                reinterpret_cast<char*>(&ends.ring().head)[random() % 8] = static_cast<char>(random());
            if (turn % 7 == 0) ends.ring().tail = random();
            ends.target.header->shape.ring_bytes = random();
            ends.reader.read(os::now(), [&](const SepiaRecord&, std::string_view payload) {
                EXPECT_TRUE(payload.data() >= start && payload.data() + payload.size() <= start + kRingBytes)
                    << seed;
            });
        }
        ends.read();
        ends.send("after");
        EXPECT_EQ(ends.read(), Texts{"after"}) << seed;
    }
}

TEST(Channel, AWrongAddressOrADamagedShapeIsNotOpened) {
    BothEnds ends(2);
    const size_t mapped = system_v_bytes_mapped();
    const std::string address = ends.reader.address();
    SepiaChannel other{};
    for (const std::string& wrong : {std::string(), std::string("x"), address.substr(0, address.size() - 1)})
        EXPECT_FALSE(sepia_open_channel(&other, wrong.c_str())) << wrong;
    ends.target.header->shape.ring_count = 3;
    EXPECT_FALSE(sepia_open_channel(&other, address.c_str()));
    EXPECT_EQ(system_v_bytes_mapped(), mapped);
}

TEST(Channel, ATargetMapsOnlyTheRingsThatItsLiveThreadsUse) {
    const size_t before = system_v_bytes_mapped();
    BothEnds ends(64);
    const size_t headers_and_reader = before + 2 * ends.target.shape.header_bytes + 64 * kRingBytes;
    ends.send("first thread");
    EXPECT_EQ(system_v_bytes_mapped() - headers_and_reader, kRingBytes);
    for (int count = 0; count < 20; ++count) {
        SepiaWriter writer{};
        std::thread([&] { ends.send_as(writer = own_writer(), "short thread"); }).join();
        while (::kill(static_cast<pid_t>(writer.tid), 0) == 0) ::sched_yield();  // It outlasts the join.
    }
    EXPECT_EQ(system_v_bytes_mapped() - headers_and_reader, 2 * kRingBytes);
    EXPECT_EQ(ends.read().size(), 21U);
}

TEST(Channel, AChildGetsARingOfItsOwnEvenAfterChangingItsUserOrIpcNamespace) {
    BothEnds ends(4);
    ends.send("parent");
    constexpr int kCannotChange = 2;
    const int status = exit_status_of_child([&] {
        if (::setuid(65534) != 0 && ::unshare(CLONE_NEWUSER | CLONE_NEWIPC) != 0) return kCannotChange;
        sepia_leave_rings_to_parent(&ends.target);
        SepiaWriter writer = own_writer();
        return ends.send_as(writer, "child") && writer.ring != ends.writer.ring ? 0 : 1;
    });
    if (status == kCannotChange) GTEST_SKIP() << "this user may neither become another nor make namespaces";
    EXPECT_EQ(status, 0);
    EXPECT_EQ(ends.read(), (Texts{"parent", "child"}));
}

TEST(Channel, AWriterWaitsUntilItsRecordIsAcknowledged) {
    BothEnds ends(1, {.has_doorbell = true});
    std::atomic<bool> is_acted_on = false;
    std::jthread waiter([&] {
        SepiaWriter writer = own_writer();
        SepiaDraft draft{};
        ASSERT_TRUE(sepia_reserve(&ends.target, &writer, &draft, 1, os::now(), 0, SEPIA_URGENT));
        sepia_commit(&ends.target, &draft, 0);
        sepia_wait_for_collector(&ends.target, &draft);
        EXPECT_TRUE(is_acted_on);
        EXPECT_FALSE(ends.target.has_waited_in_vain);
    });
    while (ends.read().empty()) ::sched_yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    is_acted_on = true;
    ends.reader.acknowledge();
}

}  // namespace
}  // namespace sepia::collector::transport
