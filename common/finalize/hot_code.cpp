#include "common/finalize/hot_code.h"

#include <algorithm>

namespace sepia::finalize {
namespace {

using namespace result;

constexpr size_t kMostFunctions = 64;
constexpr double kLeastShare = 0.005;
constexpr uint64_t kLeastSamples = 3;
// A long run can afford more.
constexpr uint64_t kLeastBudget = 32 << 10;
constexpr uint64_t kLargestBudget = 256 << 10;
constexpr uint64_t kSamplesForAByte = 8;
// An interpreter's loop is worth keeping whatever the budget.
constexpr uint64_t kLargestHottest = 128 << 10;
// A function's row has the size of only one of its clones and cold parts.
constexpr uint64_t kRoomForClones = 4 << 10;

struct Heat {
    FunctionId function = 0;
    double share = 0;  // The highest in any event, of what is not the kernel's.
    uint64_t samples = 0;
};

std::vector<Heat> hottest_first(const Part& part, const SampleSums& sums) {
    std::vector<Heat> heats(part.functions.size());
    for (EventId event = 0; event < sums.size(); ++event) {
        if (part.events[event].state != ThreadState::running) continue;
        std::vector<double> weights(part.functions.size());
        double all = 0;
        for (const auto& [key, amount] : sums[event].by_stack) {
            const Location& shown = part.locations[static_cast<LocationId>(key)];
            const Location& leaf = shown.replaced == 0 ? shown : part.locations[shown.replaced - 1];
            const ModuleKind kind = part.modules[leaf.module].kind;
            if (kind == ModuleKind::kernel || kind == ModuleKind::unknown) continue;
            weights[leaf.function] += amount.weight;
            heats[leaf.function].samples += amount.samples;
            all += amount.weight;
        }
        for (FunctionId id = 0; id < heats.size() && all > 0; ++id)
            heats[id] = {id, std::max(heats[id].share, weights[id] / all), heats[id].samples};
    }
    std::erase_if(heats, [](const Heat& heat) { return heat.share < kLeastShare; });
    std::ranges::stable_sort(heats, std::greater{}, &Heat::share);
    heats.resize(std::min(heats.size(), kMostFunctions));
    return heats;
}

}  // namespace

std::vector<WantedCode> choose_hot_code(const Part& part, const SampleSums& sums) {
    uint64_t budget = std::min(kLargestBudget, kLeastBudget + count_samples(part) / kSamplesForAByte);
    std::vector<WantedCode> wanted(part.modules.size());
    std::vector<size_t> ranks(part.functions.size(), SIZE_MAX);
    size_t chosen = 0;
    for (const Heat& heat : hottest_first(part, sums)) {
        const Function& function = part.functions[heat.function];
        const bool fits = chosen == 0 ? function.size <= kLargestHottest
                                      : function.size <= budget && heat.samples >= kLeastSamples;
        if (!fits) continue;
        // It leaves half for the others.
        budget -= chosen == 0 ? std::min(function.size, budget / 2) : function.size;
        wanted[function.module].most_bytes += function.size + function.size / 2 + kRoomForClones;
        ranks[heat.function] = chosen++;
    }

    std::vector<std::vector<const Location*>> by_rank(chosen);
    for (const Location& location : part.locations) {
        if (ranks[location.function] != SIZE_MAX) by_rank[ranks[location.function]].push_back(&location);
    }
    for (const auto& locations : by_rank) {
        for (const Location* location : locations)
            wanted[location->module].addresses.push_back(location->address);
    }
    return wanted;
}

}  // namespace sepia::finalize
