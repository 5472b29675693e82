#include "features/heap/heap_report.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "common/text/bytes.h"
#include "common/text/split.h"
#include "features/heap/heap_tables.h"
#include "features/heap/level_sections.h"

namespace sepia::features {
namespace {

using analyzer::Fact;
using result::Memory;

const HeapFigures& total_of(const HeapSites& all, Memory memory) {
    return all.totals[static_cast<size_t>(memory)];
}

std::string estimate_text(const HeapSites& all, const Estimate& estimate) {
    const uint64_t margin = all.margin(estimate, Memory::heap);
    return text::format_bytes(estimate.bytes) + (margin == 0 ? "" : " +/- " + text::format_bytes(margin));
}

// With several ranks there is no one moment.
analyzer::Value peak_seconds(const analyzer::Parts& parts, const HeapSites& all, Memory memory) {
    if (parts.has_ranks() || total_of(all, memory).peak.bytes == 0) return {};
    return to_seconds(all.peak_microseconds[static_cast<size_t>(memory)] * kMicrosecond);
}

std::string peak_words(const analyzer::Parts& parts, const HeapSites& all, Memory memory) {
    const analyzer::Value seconds = peak_seconds(parts, all, memory);
    if (std::holds_alternative<double>(seconds))
        return ", at " + analyzer::format_seconds(std::get<double>(seconds));
    return parts.has_ranks() ? ", with each rank at its own peak" : "";
}

void add_heap_facts(const analyzer::Parts& parts, const HeapSites& all, std::vector<Fact>& facts) {
    const HeapFigures& heap = total_of(all, Memory::heap);
    const auto add = [&](const std::string& key, const char* label, const Estimate& estimate,
                         const std::string& more) {
        facts.push_back({key + "_bytes", estimate.bytes, label, estimate_text(all, estimate) + more});
        facts.push_back({key + "_error_bytes", all.margin(estimate, Memory::heap)});
        facts.push_back({key + "_blocks", estimate.blocks});
        facts.push_back({key + "_error_blocks", margin_of_blocks(estimate)});
    };
    const auto in_blocks = [&](const Estimate& estimate) {
        if (estimate.blocks == 0) return std::string();
        return fmt::format(" in {}{}", all.distance > 1 ? "about " : "",
                           analyzer::counted(estimate.blocks, "block"));
    };
    add("peak", "Peak", heap.peak, peak_words(parts, all, Memory::heap));
    facts.push_back({"peak_seconds", peak_seconds(parts, all, Memory::heap)});
    add("live", "At the end", heap.live, in_blocks(heap.live));
    add("allocated", "Allocated", heap.allocated, in_blocks(heap.allocated));
    add("short_lived", "", heap.short_lived, "");
    facts.push_back({"sample_bytes", all.distance, "Sampled",
                     all.distance == 1 ? "every block, so the figures are exact"
                                       : fmt::format("every {} on average; +/- is a 95% interval",
                                                     text::format_bytes(all.distance))});
}

void add_mapped_facts(const analyzer::Parts& parts, const HeapSites& all, std::vector<Fact>& facts) {
    const HeapFigures& mapped = total_of(all, Memory::mapped);
    const bool has_any = mapped.peak.bytes + mapped.allocated.bytes != 0;
    facts.insert(facts.end(), {{"mapped_peak_bytes", mapped.peak.bytes, has_any ? "Mapped" : "",
                                fmt::format("{} more{}; {} at the end", text::format_bytes(mapped.peak.bytes),
                                            peak_words(parts, all, Memory::mapped),
                                            text::format_bytes(mapped.live.bytes))},
                               {"mapped_peak_seconds", peak_seconds(parts, all, Memory::mapped)},
                               {"mapped_live_bytes", mapped.live.bytes},
                               {"mapped_allocated_bytes", mapped.allocated.bytes}});
}

// A profile that is nearly empty must not read as one without leaks.
void explain_small_heap(const HeapSites& all, Notes& notes) {
    constexpr uint64_t kSamplesToRank = 20;
    const analyzer::Query& query = all.profile.query;
    const HeapFigures& heap = total_of(all, Memory::heap);
    const uint64_t mapped = total_of(all, Memory::mapped).peak.bytes;
    if (!query.filters.empty() || !query.time.is_everything()) return;
    if (mapped > 4 * (heap.peak.bytes + all.distance)) {
        notes.push_back(
            warning("Most of the memory came straight from mmap or brk, as it does in a program with an "
                    "allocator or a "
                    "garbage collector of its own. That is charged to the call that needed more, and a leak "
                    "within it "
                    "does not show as heap."));
    } else if (heap.allocated.bytes == 0 && all.distance == 1) {
        notes.push_back(warning("No call of malloc or its family was seen."));
    }
    if (all.distance > 1 && heap.peak.bytes < kSamplesToRank * all.distance) {
        notes.push_back(
            {fmt::format("{}, so a smaller leak would not show. Collect with --sample-bytes {}.",
                         heap.allocated.bytes == 0 ? "No allocation was sampled"
                                                   : "The heap is small beside the distance between samples",
                         all.distance > 4096 && heap.allocated.bytes > (64 << 20) ? 4096 : 1),
             warning_if(heap.allocated.bytes == 0)});
    }
}

// By its name alone, so this only hints.
void point_past_wrapper(const HeapSites& all, Notes& notes) {
    const uint64_t total = total_of(all, Memory::heap).peak.bytes;
    for (const HeapSite& site : all.sites) {
        const uint32_t function = all.profile.frames[site.frame].function;
        if (site.memory != Memory::heap || function == analyzer::kNone ||
            3 * site.figures.peak.bytes <= total)
            continue;
        const std::string& name = all.profile.functions[function].row.name;
        if (text::lower_case(name).find("alloc") == std::string::npos) continue;
        notes.push_back(
            fmt::format("If {} only wraps malloc, see who calls it: sepia report bottom-up", name));
        return;
    }
}

}  // namespace

analyzer::Report heap_report(const analyzer::Parts& parts, const analyzer::Request& request) {
    if (!has_allocations(parts))
        throw Error(parts.name() + " has no allocations. Run: collect memory-consumption -- COMMAND");
    const analyzer::Query& query = request.query;
    if (query.weighs_waits() || !query.event.empty())
        throw Error(
            "'report heap' shows every weight and both kinds of memory. Leave out --weight and --event.");
    const MemoryLevels levels = read_levels(parts);
    const HeapSites all = find_sites(parts, query, levels.end, levels.distance);

    analyzer::Section heading{.title = "Heap", .facts = {{"result", parts.name(), "Result"}}};
    if (const std::string selection = selection_terms(query); !selection.empty())
        heading.facts.push_back({.label = "Filter", .text = selection});
    heading.notes = all.profile.warnings;

    analyzer::Section totals;
    add_heap_facts(parts, all, totals.facts);
    add_mapped_facts(parts, all, totals.facts);
    explain_small_heap(all, totals.notes);
    point_past_wrapper(all, totals.notes);
    add_resident_facts(levels, query.time, totals);

    analyzer::Report report{"heap", {std::move(heading), std::move(totals)}};
    add_site_sections(all, request, report.sections);
    report.sections.push_back(levels_section(levels, request));
    return report;
}

}  // namespace sepia::features
