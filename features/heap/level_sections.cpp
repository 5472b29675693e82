#include "features/heap/level_sections.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "common/text/bytes.h"
#include "features/heap/estimate.h"

namespace sepia::features {
namespace {

constexpr uint64_t kLevelsInText = 10;
constexpr uint64_t kLevelsInData = 200;
constexpr uint64_t kShortestStepMicroseconds = 10'000;
constexpr double kLevelBarWidth = 12;
constexpr double kUnexplainedBytesThatMatter = 32 << 20;

struct LevelStep {
    MemoryLevel level;  // Where the resident size was highest; or, before its first reading, the heap.
    double highest_heap = 0;
    double highest_mapped = 0;
};

// What was in force at `from` counts too.
LevelStep sum_up_step(const std::vector<MemoryLevel>& levels, uint64_t from, uint64_t to) {
    auto next = std::ranges::lower_bound(levels, from, {}, &MemoryLevel::microseconds);
    LevelStep step{next == levels.begin() ? MemoryLevel() : *std::prev(next)};
    step.level.microseconds = from;
    step.highest_heap = step.level.heap;
    step.highest_mapped = step.level.mapped;
    for (; next != levels.end() && next->microseconds < to; ++next) {
        const bool is_higher = step.level.resident == 0
                                   ? next->resident != 0 || next->heap > step.level.heap
                                   : next->is_reading && next->resident >= step.level.resident;
        if (is_higher) step.level = *next;
        step.highest_heap = std::max(step.highest_heap, next->heap);
        step.highest_mapped = std::max(step.highest_mapped, next->mapped);
    }
    return step;
}

analyzer::Value if_resident(const MemoryLevel& level, double figure) {
    return level.resident == 0 ? analyzer::Value() : figure;
}

std::string gap_words(const MemoryLevel& level, double margin) {
    if (std::abs(level.gap()) <= margin) return "as much as was allocated then, within the error";
    if (level.gap() < 0)
        return text::format_bytes(-level.gap()) + " less than was allocated then, which is not all touched";
    return fmt::format("{} more than was allocated then, of which code and files are {}",
                       text::format_bytes(level.gap()),
                       text::format_bytes(std::min(level.resident_files, level.gap())));
}

}  // namespace

void add_resident_facts(const MemoryLevels& all, analyzer::TimeRange time, analyzer::Section& section) {
    const auto [level, highest_heap, highest_mapped] = sum_up_step(all.levels, time.from, time.to);
    const double seconds = to_seconds(level.microseconds * kMicrosecond);
    const auto margin = static_cast<double>(margin_of(level.heap_variance, all.distance));
    const std::string gap = gap_words(level, margin);
    section.facts.insert(
        section.facts.end(),
        {{"resident_peak_bytes", if_resident(level, level.resident), level.resident == 0 ? "" : "Resident",
          fmt::format("{}, at {}: {}", text::format_bytes(level.resident), analyzer::format_seconds(seconds),
                      gap)},
         {"resident_peak_seconds", if_resident(level, seconds)},
         {"resident_file_bytes", if_resident(level, level.resident_files)},
         {"gap_bytes", if_resident(level, level.gap())}});

    if (all.is_partial)
        return section.notes.push_back(
            "Blocks that were allocated in a pause, or outside --region, are not counted.");
    const double explained = highest_heap + highest_mapped + margin;
    if (level.resident - level.resident_files <= 2 * explained + kUnexplainedBytesThatMatter) return;
    section.notes.push_back(
        warning("Most of the resident memory is neither heap nor mapped, so these tables do not say who "
                "holds it. It may "
                "be stacks or global variables, freed memory that the allocator keeps, pages that forked "
                "processes share, "
                "or the heap of a runtime that makes its own system calls, as Go's does."));
}

analyzer::Section levels_section(const MemoryLevels& all, const analyzer::Request& request) {
    using analyzer::Style;
    const analyzer::TimeRange& time = request.query.time;
    const uint64_t end = std::min(time.to, all.end + 1);
    const uint64_t steps = request.format == analyzer::Format::text ? kLevelsInText : kLevelsInData;
    const uint64_t length = std::max((end - std::min(end, time.from)) / steps + 1, kShortestStepMicroseconds);
    std::vector<LevelStep> rows;
    double highest = 1;
    bool has_mapped = false;
    for (uint64_t from = time.from; from < end && rows.size() < steps; from += length) {
        const LevelStep step = sum_up_step(all.levels, from, std::min(from + length, end));
        if (step.level.resident + step.highest_heap + step.highest_mapped == 0) continue;
        rows.push_back(step);
        highest = std::max(highest, step.level.heap + step.level.mapped);
        has_mapped |= step.level.mapped != 0;
    }

    analyzer::Table table{"timeline",
                          {{"start_seconds", "At", Style::seconds},
                           {"heap_bytes", "Heap", Style::bytes},
                           {"heap_error_bytes", all.distance > 1 ? "+/-" : "", Style::bytes},
                           {"highest_heap_bytes"},
                           {"mapped_bytes", has_mapped ? "Mapped" : "", Style::bytes},
                           {"resident_bytes", "Resident", Style::bytes},
                           {"gap_bytes", "Gap", Style::bytes},
                           {"", "Allocated"}}};
    for (const auto& [level, highest_heap, highest_mapped] : rows) {
        const double share = std::clamp((level.heap + level.mapped) / highest, 0.0, 1.0);
        table.rows.push_back({{to_seconds(level.microseconds * kMicrosecond), level.heap,
                               margin_of(level.heap_variance, all.distance), highest_heap, level.mapped,
                               if_resident(level, level.resident), if_resident(level, level.gap()),
                               std::string(std::lround(kLevelBarWidth * share), '#')}});
    }
    return {.title = request.query.filters.empty() ? "Over time" : "Over time, without the filters",
            .table = std::move(table)};
}

}  // namespace sepia::features
