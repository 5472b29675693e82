#include "common/pmu/grouping.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

namespace sepia::pmu {
namespace {

Event on(uint32_t general, uint32_t fixed = 0, uint16_t select = 1, uint64_t extra = 0) {
    return {.core_type = "core",
            .registers = RegisterEncoding{
                .select = select, .extra = extra, .general_counters = general, .fixed_counters = fixed}};
}

bool fit(const std::vector<Event>& events, Counters counters) {
    std::vector<const Event*> members;
    members.reserve(events.size());
    for (const Event& event : events) members.push_back(&event);
    return fit_together(members, counters);
}

TEST(Counters, AreReassignedSoThatAConstrainedEventFits) {
    EXPECT_TRUE(fit({on(0b11), on(0b01)}, {0b11, 0}));
    EXPECT_FALSE(fit({on(0b01), on(0b01)}, {0b11, 0}));
    EXPECT_TRUE(fit({on(0b1, 0b10), on(0b1)}, {0b1, 0b10}));
    EXPECT_FALSE(fit({on(0b1, 0b10), on(0b1)}, {0b1, 0b01}));
}

TEST(ExtraRegisters, HoldTwoOffcoreResponsesAndOneFrontEndFilter) {
    const auto offcore = [](uint64_t response) { return on(0xf, 0, 0xb7, response); };
    EXPECT_TRUE(fit({offcore(1), offcore(2), offcore(1)}, {0xf, 0}));
    EXPECT_FALSE(fit({offcore(1), offcore(2), offcore(3)}, {0xf, 0}));
    EXPECT_FALSE(fit({on(0xf, 0, 0xc6, 1), on(0xf, 0, 0xc6, 2)}, {0xf, 0}));
}

TEST(Groups, KeepAFormulasInputsTogetherWhereTheyFit) {
    const std::vector<Event> events(6, on(0b111));
    const std::vector<Group> wanted{{1}, {2, 3}, {1, 3}, {2, 3, 4, 5}};
    EXPECT_EQ(make_groups(events, 0, wanted, {0b111, 0}),
              (std::vector<Group>{{0, 1, 3}, {0, 2, 3}, {0, 4, 5}}));
}

TEST(Groups, AlwaysFitAndHoldEveryEvent) {
    EXPECT_TRUE(rc::check([] {
        std::vector<Event> events{on(0xf, 1)};
        std::vector<Group> wanted(4);
        for (const uint32_t mask :
             *rc::gen::container<std::vector<uint32_t>>(20, rc::gen::inRange(1U, 16U))) {
            wanted[*rc::gen::inRange(0, 4)].push_back(events.size());
            events.push_back(on(mask));
        }
        std::vector<bool> placed(events.size());
        for (const Group& group : make_groups(events, 0, wanted, {0xf, 1})) {
            // By brute force: some order of the counters suits the members.
            std::vector<unsigned> counters{0, 1, 2, 3};
            bool suits = false;
            RC_ASSERT(group.size() <= 5U);
            do {
                suits = true;
                for (size_t member = 1; member < group.size(); ++member)
                    suits &=
                        (events[group[member]].registers->general_counters >> counters[member - 1] & 1) != 0;
            } while (!suits && std::next_permutation(counters.begin(), counters.end()));
            RC_ASSERT(suits);
            for (const size_t event : group) placed[event] = true;
        }
        RC_ASSERT(std::count(placed.begin(), placed.end(), false) == 0);
    }));
}

}  // namespace
}  // namespace sepia::pmu
