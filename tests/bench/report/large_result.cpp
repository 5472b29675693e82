#include "tests/bench/report/large_result.h"

#include <fmt/format.h>

#include <random>

namespace sepia::bench {
namespace {

using namespace result;

constexpr uint32_t kFunctions = 20'000;
constexpr uint32_t kPlacesInFunction = 10;
constexpr uint32_t kModules = 20;
constexpr uint32_t kThreads = 16;
constexpr uint32_t kOuterFrames = 15;

// Below `count`, with half of the draws in the first sixteenth.
uint32_t skewed(std::mt19937_64& random, size_t count) {
    const double even = std::uniform_real_distribution<>()(random);
    return static_cast<uint32_t>(even * even * even * even * static_cast<double>(count));
}

void add_code(Part& part, std::mt19937_64& random) {
    for (uint32_t id = 0; id < kModules; ++id) {
        part.modules.push_back({.name = fmt::format("lib{}.so", id), .build_id = fmt::format("{:040x}", id)});
    }
    for (uint32_t id = 0; id < kFunctions; ++id) {
        if (id % 10 == 0) part.files.push_back({fmt::format("/src/engine/file{}.cpp", id / 10)});
        const std::string name = fmt::format("engine::Table<std::pair<long, Row{}> >::step{}", id % 7, id);
        part.functions.push_back({id % kModules, name, name + "(Context const&)", id / 10 + 1});
    }
    for (uint32_t id = 0; id < kFunctions * kPlacesInFunction; ++id) {
        const FunctionId function = id / kPlacesInFunction;
        const ModuleId module = function % kModules;
        part.source_frames.push_back({function, part.functions[function].file, id % 1000 + 1});
        while (random() % 3 == 0) {
            const FunctionId inlined = skewed(random, kFunctions / kModules) * kModules + module;
            const auto outer = static_cast<SourceFrameId>(part.source_frames.size() - 1);
            part.source_frames.push_back({inlined, part.functions[inlined].file, 7, outer});
        }
        part.locations.push_back(
            {module, id * 16ULL, function, static_cast<SourceFrameId>(part.source_frames.size() - 1)});
    }
    part.locations.push_back({0, 1U << 30, kFunctions});
    part.functions.push_back({0, "needle", "needle"});
}

}  // namespace

Part large_result(uint64_t samples, uint64_t stacks) {
    std::mt19937_64 random(1);
    Part part;
    part.run = {.state = State::finalized,
                .backend = "perf",
                .traits = {result::Trait::perf_events},
                .elapsed = samples * kMillisecond / kThreads};
    part.events = {
        {.name = "cpu-clock", .unit = EventUnit::nanoseconds, .frequency = 1000, .measures_cpu_time = true}};
    part.processes = {{.pid = 100, .name = "engine"}};
    for (uint32_t id = 0; id < kThreads; ++id) part.threads.push_back({.tid = 100 + id, .name = "worker"});
    add_code(part, random);

    // Each stack calls one function, and its samples and further calls lie in that.
    std::vector<FunctionId> callees(kStackRoots);
    const auto place_under = [&](StackId stack) {
        return callees[stack] * kPlacesInFunction + skewed(random, kPlacesInFunction);
    };
    const auto push_call = [&](StackId caller) {
        part.stacks.push_back({caller, place_under(caller)});
        callees.push_back(skewed(random, kFunctions));
    };
    push_call(static_cast<StackId>(StackRoot::complete));
    while (part.stacks.size() < kStackRoots + kOuterFrames) push_call(part.stacks.size() - 1);
    const StackId outer = part.stacks.size() - 1;
    while (part.stacks.size() < stacks) push_call(outer + random() % (part.stacks.size() - outer));

    std::vector<Sample> batch;
    for (uint64_t index = 0; index < samples; ++index) {
        const auto thread = static_cast<uint32_t>(index % kThreads);
        const StackId stack = outer + skewed(random, part.stacks.size() - outer);
        batch.push_back({index * 1000 / kThreads, kMillisecond, kMillisecond, thread, thread, 0, stack,
                         place_under(stack)});
        if (index == samples / 3) batch.back().leaf = part.locations.size() - 1;
        if (batch.size() < 32'768 && index + 1 < samples) continue;
        add_samples(part, batch);
        batch.clear();
    }
    return part;
}

}  // namespace sepia::bench
