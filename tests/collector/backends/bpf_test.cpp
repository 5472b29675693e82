#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "collector/backends/bpf/lane_reader.h"
#include "collector/backends/bpf/refusals.h"
#include "collector/backends/bpf/settings.h"

namespace sepia::collector::bpf {
namespace {

// Writes a lane by the rules of layout.h.
class MadeLane {
public:
    explicit MadeLane(uint32_t shadow_bytes)
        : settings_{.ring_bytes = 64 << 10, .room_for_stacks = 64 << 10, .shadow_bytes = shadow_bytes},
          memory_(bytes_of_lane(settings_) / 8),
          shadow_(shadow_bytes, '\0') {}

    sepia_bpf_lane& lane() { return *reinterpret_cast<sepia_bpf_lane*>(memory_.data()); }
    LaneReader reader() { return {lane(), settings_}; }

    void begin(uint8_t flags = 0) {
        record_ = reinterpret_cast<sepia_bpf_record*>(at_cursor());
        *record_ = {.flags = flags};
        cursor_ += sizeof *record_;
    }

    void add(uint16_t kind, std::string_view bytes, uint32_t offset = 0) {
        const sepia_bpf_part part{kind, static_cast<uint16_t>(bytes.size()), offset};
        cursor_ = SEPIA_BPF_PART_AT(cursor_);
        std::memcpy(at_cursor(), &part, sizeof part);
        std::copy(bytes.begin(), bytes.end(), at_cursor() + sizeof part);
        cursor_ += sizeof part + bytes.size();
    }

    // `offset` and `address` are of the same bytes, which lie within a page.
    void add_if_changed(std::string_view bytes, uint32_t offset, uint64_t address) {
        const size_t place = address % shadow_.size();
        while (!bytes.empty() && bytes.ends_with(std::string_view(shadow_).substr(
                                     place + bytes.size() - SEPIA_BPF_BLOCK, SEPIA_BPF_BLOCK)))
            bytes.remove_suffix(SEPIA_BPF_BLOCK);
        shadow_.replace(place, bytes.size(), bytes);
        if (!bytes.empty()) add(SEPIA_BPF_CHANGED, bytes, offset);
    }

    void end() {
        record_->length = cursor_ - lane().head;
        lane().head = cursor_;
    }

private:
    char* at_cursor() { return reinterpret_cast<char*>(&lane() + 1) + cursor_ % settings_.ring_bytes; }

    sepia_bpf_settings settings_;
    std::vector<uint64_t> memory_;
    std::string shadow_;
    uint64_t cursor_ = 0;
    sepia_bpf_record* record_ = nullptr;
};

class BpfLane : public testing::TestWithParam<uint32_t> {};

TEST_P(BpfLane, EveryStackComesOutAsItWasWhateverWasLostCutOrPassedOverBefore) {
    constexpr uint64_t kBase = 0x7ffc'0000'0000;
    constexpr size_t kPage = SEPIA_BPF_PAGE;
    std::mt19937 random(1);
    std::string memory(8 * kPage, 'x');
    MadeLane made(GetParam());
    LaneReader reader = made.reader();
    for (int round = 0; round < 2000; ++round) {
        for (unsigned changes = random() % 4; changes > 0; --changes)
            memory[random() % memory.size()] = static_cast<char>(random());
        const size_t start = random() % memory.size() & ~size_t{7};
        const size_t first_block = start - start % SEPIA_BPF_BLOCK;
        const size_t absent_page = random() % 16;
        const size_t overflows_at = random() % 4 == 0 ? random() % memory.size() : memory.size();
        const sepia_bpf_stack stack{kBase + start, static_cast<uint32_t>(memory.size() - start),
                                    static_cast<uint32_t>(random() % 2 * kPage)};
        made.begin(overflows_at < memory.size() ? SEPIA_BPF_OVERFLOWED : 0);
        made.add(999, "a part of a later kind..");
        made.add(SEPIA_BPF_STACK, {reinterpret_cast<const char*>(&stack), sizeof stack});
        for (size_t from = first_block; from < overflows_at; from += kPage - from % kPage) {
            const std::string_view piece = std::string_view(memory).substr(from, kPage - from % kPage);
            if (from / kPage == absent_page) made.add(SEPIA_BPF_ABSENT, "", from - first_block);
            if (from / kPage != absent_page)
                made.add_if_changed(piece, from - first_block, from + stack.shift);
        }
        made.end();

        const size_t limit = std::array<size_t, 4>{0, 1024, SIZE_MAX, SIZE_MAX}[random() % 4];
        RecordBatch batch;
        Contents contents;
        ASSERT_NE(reader.next(0), nullptr);
        reader.read(contents, limit, batch);
        std::string expected = memory;
        if (absent_page < 8) expected.replace(absent_page * kPage, kPage, kPage, '\xff');
        expected = overflows_at < memory.size() ? "" : expected.substr(start, limit);
        const auto found = contents.user.stack;
        ASSERT_TRUE(std::string_view(reinterpret_cast<const char*>(found.data()), found.size()) == expected)
            << "in round " << round;
        ASSERT_EQ(reader.next(0), nullptr);
        reader.release();
    }
}

INSTANTIATE_TEST_SUITE_P(ShadowBytes, BpfLane, testing::Values(4 << 10, 16 << 10, 1 << 20));

TEST(BpfLaneReader, APartThatLeavesItsPageIsDamage) {
    MadeLane made(SEPIA_BPF_PAGE);
    made.begin();
    made.add(SEPIA_BPF_CHANGED, std::string(512, 'x'), SEPIA_BPF_PAGE - 256);
    made.end();
    LaneReader reader = made.reader();
    RecordBatch batch;
    Contents contents;
    ASSERT_NE(reader.next(0), nullptr);
    EXPECT_THROW(reader.read(contents, SIZE_MAX, batch), Error);
}

TEST(BpfSettings, AHostsMemoryIsBoundedWhateverItsCpusAndRanks) {
    for (const uint32_t cpus : {1, 2, 64, 512}) {
        for (const uint32_t ranks : {1U, 2U, cpus, 4 * cpus}) {
            const Plan plan{
                .events = {{.frequency = 1000}}, .follows_waits = true, .collectors_on_host = ranks};
            const sepia_bpf_settings settings = settings_for(plan, Scope::launched, {.cpus = cpus});
            EXPECT_LE((bytes_of_lane(settings) + settings.shadow_bytes) * settings.lanes * ranks, 700U << 20);
            EXPECT_EQ(settings.stack_bytes, 1U << 20);
        }
    }
}

TEST(BpfSettings, AlwaysOnTakesLittleMemoryOnALargeMachineAndCutsWhatARingCannotHold) {
    const sepia_bpf_settings settings =
        settings_for({.events = {{.frequency = 49}}}, Scope::system, {.cpus = 64});
    EXPECT_LE((bytes_of_lane(settings) + settings.shadow_bytes) * settings.lanes, 26U << 20);
    EXPECT_EQ(settings.stack_bytes, 128U << 10);
}

TEST(BpfSettings, PerfKeepsTheSamplesThatHaveNoStackOrMoreThanOne) {
    const auto takes = [](const PlannedEvent& event, result::StackMode stacks = result::StackMode::full) {
        return programs_for({.events = {event}, .stacks = stacks}).samples;
    };
    EXPECT_TRUE(takes({.period = 1000}));
    EXPECT_FALSE(takes({.period = 1000}, result::StackMode::none));
    EXPECT_FALSE(takes({}));
    EXPECT_FALSE(takes({.period = 1000, .samples_memory = true}));
    EXPECT_FALSE(takes({.event = {.precise = 2}, .period = 1000}));
}

std::string obstacle_on(const char* release, const char* version = "#1 SMP", bool is_locked_down = false) {
    const auto obstacle = find_obstacle({release, version, true, true, true, is_locked_down});
    return obstacle ? obstacle->what() : "";
}

TEST(BpfRefusals, KernelsThatAreTooOldOrCanDeadlockAreRefused) {
    EXPECT_EQ(obstacle_on("5.10.0-32-amd64", "#1 SMP Debian 5.10.223-1 (2024-08-10)"),
              "Linux 5.10.223 is too old");
    EXPECT_EQ(obstacle_on("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"),
              "Linux 6.1.27 can deadlock when BPF reads a stack");
    EXPECT_EQ(obstacle_on("6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)"), "");
    EXPECT_NE(obstacle_on("6.2.0-39-generic"), "");
    EXPECT_EQ(obstacle_on("6.4.0"), "");
}

TEST(BpfRefusals, LockdownAndTheVerifiersReasonAreNamed) {
    EXPECT_EQ(obstacle_on("6.12.0", "#1", true), "the kernel is locked down for confidentiality");
    EXPECT_STREQ(refusal_for(EINVAL, "load its programs",
                             "0: (85) call unknown#181\ninvalid func unknown#181\nprocessed 1 insns\n")
                     .what(),
                 "the kernel's verifier refuses its programs (invalid func unknown#181)");
}

}  // namespace
}  // namespace sepia::collector::bpf
