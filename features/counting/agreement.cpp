#include "features/counting/agreement.h"

#include <algorithm>

namespace sepia::counting {
namespace {

// One run's time may be twice another's on a busy machine, and short ones differ by more.
constexpr double kNoiseFactor = 2.5;
constexpr Nanoseconds kNoise = 80 * kMillisecond;
constexpr Nanoseconds kLongestAddedStep = 1;
constexpr uint64_t kMostAddedRuns = 4;  // What counting adds at worst, to a loop of calls to empty functions.
constexpr uint64_t kMostInstructionsInANanosecond = 40;
constexpr uint64_t kSamplesBeyondChance = 20;

bool times_differ(Nanoseconds first, const Outcome& outcome, const CountTables& tables) {
    uint64_t instructions = 0;
    for (const result::CountedBlock& block : tables.blocks)
        instructions += block.executions * block.instructions;
    const auto at_most = [](Nanoseconds time) {
        return static_cast<Nanoseconds>(kNoiseFactor * time) + kNoise;
    };
    return first > at_most(outcome.user_time) ||
           outcome.user_time >
               at_most(first) + std::min(tables.added_steps * kLongestAddedStep, first * kMostAddedRuns) ||
           instructions > (first + kNoise / 4) * kMostInstructionsInANanosecond;
}

// Whether a fifth of the samples are in code that did not run the second time.
bool code_differs(const result::Part& part, std::span<const uint64_t> samples, const CountTables& tables) {
    std::set<result::FunctionId> judged;
    for (const result::CountedFunction& row : tables.functions) {
        if (row.not_counted == result::NotCounted::counted ||
            row.not_counted == result::NotCounted::never_ran)
            judged.insert(part.locations[row.location].function);
    }
    for (const result::CountedFunction& row : tables.functions) {
        if (row.not_counted != result::NotCounted::counted &&
            row.not_counted != result::NotCounted::never_ran)
            judged.erase(part.locations[row.location].function);
    }
    std::map<std::pair<result::ModuleId, uint64_t>, uint64_t> starts_by_end;
    for (const result::CountedBlock& block : tables.blocks) {
        const result::ModuleId module = part.locations[tables.functions[block.function].location].module;
        starts_by_end[{module, block.start + block.size}] = block.start;
    }
    uint64_t all = 0;
    uint64_t missing = 0;
    for (result::LocationId id = 0; id < samples.size(); ++id) {
        const result::Location& location = part.locations[id];
        if (!judged.contains(location.function)) continue;
        const auto block = starts_by_end.upper_bound({location.module, location.address});
        const bool ran = block != starts_by_end.end() && block->first.first == location.module &&
                         block->second <= location.address;
        all += samples[id];
        missing += ran ? 0 : samples[id];
    }
    return missing >= kSamplesBeyondChance && missing * 5 >= all;
}

}  // namespace

result::Agreement judge_agreement(const result::Part& part, std::span<const uint64_t> samples,
                                  const Outcome& outcome, const CountTables& tables) {
    using enum result::Agreement;
    const auto is_pause = [](const result::Span& span) { return span.kind == result::SpanKind::pause; };
    if (outcome.was_interrupted) return interrupted;
    if (!outcome.failure.empty()) return not_run;
    if (!part.run.exit_status || !part.run.regions.empty() || std::ranges::any_of(part.spans, is_pause))
        return part_was_sampled;
    if (part.run.exit_status != outcome.exit_status) return exit_status_differs;
    if (code_differs(part, samples, tables) ||
        (part.run.user_time && times_differ(*part.run.user_time, outcome, tables)))
        return work_differs;
    return agree;
}

}  // namespace sepia::counting
