#include "common/finalize/totals.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <map>
#include <set>

namespace sepia::finalize {
namespace {

using namespace result;

constexpr uint32_t kFunctions = 4;

uint32_t below(size_t limit) {
    return *rc::gen::resize(100, rc::gen::inRange<uint32_t>(0, limit));
}

StackId any_stack(const Part& part) {
    const StackId id = below(part.stacks.size());
    return id < kStackRoots ? id % 3 : id;
}

// Few functions, so that there is much recursion, inlined and not.
Part random_part() {
    Part part{.events = {{.measures_cpu_time = true}, {}}};
    part.threads.resize(2);
    part.functions.resize(kFunctions);
    for (int count = 0; count < 8; ++count) {
        Location& location = part.locations.emplace_back(Location{.function = below(kFunctions)});
        for (uint32_t frames = below(4); frames > 0; --frames) {
            const FunctionId function =
                location.source == kNoSourceFrame ? location.function : below(kFunctions);
            part.source_frames.push_back({.function = function, .inlined_at = location.source});
            location.source = part.source_frames.size() - 1;
        }
    }
    for (uint32_t count = below(60); count > 0; --count) part.stacks.push_back({any_stack(part), below(8)});
    return part;
}

TEST(Totals, AreWhatWalkingEachSampleGives) {
    EXPECT_TRUE(rc::check([] {
        Part part = random_part();
        std::vector<Sample> samples(below(30));
        std::map<std::pair<EventId, FunctionId>, std::array<uint64_t, 3>> functions;
        std::map<std::pair<EventId, ThreadId>, std::array<uint64_t, 2>> threads;
        for (Sample& sample : samples) {
            sample = {0, 1 + below(9), 100 + below(9), below(2), 0, below(2), any_stack(part), below(8)};
            const uint64_t weight = sample.event == 0 ? sample.cpu_time : sample.period;
            std::vector<FunctionId> stack;
            for (StackNode node{sample.callers, sample.leaf};; node = part.stacks[node.caller]) {
                const Location& location = part.locations[node.location];
                for (auto id = location.source; id != kNoSourceFrame;
                     id = part.source_frames[id].inlined_at) {
                    stack.push_back(part.source_frames[id].function);
                }
                stack.push_back(location.function);
                if (node.caller < kStackRoots) break;
            }
            functions[{sample.event, stack.front()}][0] += 1;
            functions[{sample.event, stack.front()}][1] += weight;
            for (const FunctionId id : std::set(stack.begin(), stack.end()))
                functions[{sample.event, id}][2] += weight;
            threads[{sample.event, sample.thread}][0] += 1;
            threads[{sample.event, sample.thread}][1] += weight;
        }
        add_samples(part, samples);

        const Totals totals = add_up(part);
        RC_ASSERT(totals.functions.size() == functions.size() && totals.threads.size() == threads.size());
        for (const FunctionTotal& row : totals.functions) {
            RC_ASSERT((functions[{row.event, row.function}] ==
                       std::array{row.self_samples, row.self_weight, row.total_weight}));
        }
        for (const ThreadTotal& row : totals.threads) {
            RC_ASSERT((threads[{row.event, row.thread}] == std::array{row.samples, row.weight}));
        }
    }));
}

}  // namespace
}  // namespace sepia::finalize
