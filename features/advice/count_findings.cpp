// Findings that need a counting run: tiny functions, short vector loops, and loops at the memory roof.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/numbers.h"
#include "common/text/bytes.h"
#include "features/advice/finders.h"
#include "features/roofline/limits.h"

namespace sepia::analyzer::advice {
namespace {

using roofline::TimedCounts;
using roofline::TimedFunction;
using roofline::TimedLoop;

constexpr double kLeastCountedPercent = 10;
// Some of what a call costs is sampled in its caller.
constexpr double kLeastTinyPercent = 5;
constexpr uint64_t kFewestCallsOfTiny = 1'000'000;
constexpr double kMostInstructionsOfTiny = 20;
// A longer call waits for something, such as memory, and would do so if it were inlined.
constexpr double kMostNanosecondsOfTiny = 10;
constexpr double kMostTripsOfShort = 4;
constexpr double kLeastShareOfMemoryRoof = 0.6;
constexpr double kMostShareOfMemoryRoof = 1.5;
constexpr double kFewestTripsOfStream = 64;

// The loops right within `outer`, or those in no other.
std::vector<uint32_t> loops_within(const Listing& listing, uint32_t outer) {
    std::vector<uint32_t> loops;
    for (uint32_t id = 0; id < listing.loops.size(); ++id) {
        if (listing.loops[id].outer == outer) loops.push_back(id);
    }
    return loops;
}

// The counts are of what instructions load, wherever it came from. So the data must be too large for the
// caches, or the loop so light that from a cache it would run far faster.
std::string why_from_memory(const HotLoop& loop, const TimedLoop& counted, const TimedCounts& counts,
                            double rate, double roof) {
    const uint32_t threads = counts.functions[counted.function].threads;
    const uint64_t cache = roofline::last_cache_bytes(counts.roofs, threads);
    const double swept = static_cast<double>(loop.shape.streamed_bytes) * counted.trips() * threads;
    if (cache != 0 && swept > static_cast<double>(cache)) {
        return fmt::format("Each pass sweeps {}, and the last cache holds {}.",
                           text::format_bytes(static_cast<uint64_t>(std::min(swept, 1e18))),
                           text::format_bytes(cache));
    }
    const bool is_light = loop.shape.vector_bits != 0 && loop.shape.carried == arch::Carried::nothing &&
                          counted.work.instructions / counted.iterations < loop.shape.streamed_bytes / 8;
    const double nearer = roofline::roof_for_each(counts.roofs, result::RoofKind::l3, threads).value_or(0);
    if (!is_light || counted.trips() < kFewestTripsOfStream || rate > kMostShareOfMemoryRoof * roof ||
        rate > nearer / 2)
        return "";
    return "It is vectorised and does little with each byte, so from a cache it would run twice as fast or "
           "more.";
}

}  // namespace

const TimedLoop* counted_loop(const HotCode& code, uint32_t loop, const TimedCounts& counts) {
    const Listing& listing = code.listing;
    const Loop& listed = listing.loops[loop];
    for (const TimedLoop& counted : counts.loops) {
        const TimedFunction& function = counts.functions[counted.function];
        if (counted.depth != listed.depth || counted.iterations == 0 || !function.is_counted() ||
            function.key != listing.key)
            continue;
        for (uint32_t id = listed.first; id <= listed.last; ++id) {
            if (listing.instructions[id].address == counted.head && listing.instructions[id].loop == loop)
                return &counted;
        }
    }
    return nullptr;
}

void on_tiny_functions(const Survey& survey, const TimedCounts& counts, Findings& findings) {
    for (const TimedFunction& function : counts.functions) {
        const auto hot = survey.functions.find(function.key);
        if (!function.is_counted() || function.calls < kFewestCallsOfTiny || hot == survey.functions.end() ||
            hot->second.stack_share || !survey.matters(hot->second.time, kLeastTinyPercent))
            continue;
        const double instructions = static_cast<double>(function.work.instructions) / function.calls;
        const double nanoseconds = static_cast<double>(function.time.weight) / function.calls;
        if (instructions > kMostInstructionsOfTiny || nanoseconds > kMostNanosecondsOfTiny) continue;
        const Nanoseconds time = hot->second.time.weight;
        findings.push_back(
            {"tiny-function",
             fmt::format("It was called {} times, for {:.0f} instructions and {:.1f} ns each, and took {}.",
                         format_count(function.calls), instructions, nanoseconds, survey.share_text(time)),
             function.name, function.source_line, to_seconds(time),
             "Let it be inlined: define it in a header, or build with -flto. If it is virtual or called "
             "through a "
             "pointer, make the callee known (final, a template), or hand it many items in one call."});
    }
}

// What such a loop costs lies mostly around it, in its set-up and its remainder.
std::vector<uint32_t> on_short_loops(const Survey& survey, const HotCode& code, const TimedCounts& counts,
                                     Findings& findings) {
    std::vector<uint32_t> explained;
    for (uint32_t id = 0; !counts.loops.empty() && id < code.loops.size(); ++id) {
        const uint32_t bits = code.loops[id].shape.vector_bits;
        const uint32_t outer = code.listing.loops[id].outer;
        const Amount& time = outer == kNone ? code.function.time : code.loops[outer].time;
        if (bits == 0 || !survey.matters(time, kLeastCountedPercent) ||
            std::ranges::count(explained, id) != 0)
            continue;
        const TimedLoop* counted = counted_loop(code, id, counts);
        if (counted == nullptr || counted->trips() > kMostTripsOfShort ||
            static_cast<double>(time.weight) > 100.0 * counted->entries)
            continue;
        // The remainder of a long loop is short too, and rightly.
        const std::vector<uint32_t> siblings = loops_within(code.listing, outer);
        if (std::ranges::any_of(siblings, [&](uint32_t sibling) {
                const TimedLoop* other = counted_loop(code, sibling, counts);
                return other != nullptr && (!other->is_innermost || other->trips() > 4 * kMostTripsOfShort);
            }))
            continue;
        explained.insert(explained.end(), siblings.begin(), siblings.end());
        const OwnLine line = code.line_of_loop(id);
        findings.push_back(
            {"short-vector-loop",
             fmt::format(
                 "This loop of {}-bit vectors was entered {} times, for {:.1f} turns each. With its set-up "
                 "and its remainder it took {}.",
                 bits, format_count(counted->entries), counted->trips(), survey.share_text(time.weight)),
             line.function, line.source_line, to_seconds(time.weight),
             "Make the longest loop the innermost, or merge the loops into one over all elements. If the "
             "length is "
             "fixed, make it a constant, so that the compiler unrolls the loop whole."});
    }
    return explained;
}

std::vector<uint32_t> on_memory_roof(const Survey& survey, const HotCode& code, const TimedCounts& counts,
                                     Findings& findings) {
    std::vector<uint32_t> explained;
    for (uint32_t id = 0; !counts.loops.empty() && id < code.loops.size(); ++id) {
        const HotLoop& loop = code.loops[id];
        if (!loop.shape.is_regular || !survey.matters(loop.time, kLeastCountedPercent)) continue;
        const TimedLoop* counted = counted_loop(code, id, counts);
        if (counted == nullptr || counted->time.weight == 0) continue;
        const uint32_t threads = counts.functions[counted->function].threads;
        const std::optional<double> roof =
            roofline::roof_for_each(counts.roofs, result::RoofKind::memory, threads);
        const double rate = static_cast<double>(loop.shape.streamed_bytes) * counted->iterations /
                            to_seconds(counted->time.weight);
        if (!roof || rate < kLeastShareOfMemoryRoof * *roof) continue;
        const std::string why = why_from_memory(loop, *counted, counts, rate, *roof);
        if (why.empty()) continue;
        explained.push_back(id);
        const OwnLine line = code.line_of_loop(id);
        findings.push_back(
            {"memory-bound-loop",
             fmt::format(
                 "This loop took {}. It streams {:.1f} GB/s, and the memory roof for {} is {:.1f}. {}",
                 survey.share_text(loop.time.weight), rate / 1e9,
                 threads == 1 ? "one thread" : fmt::format("each of {} threads", threads), *roof / 1e9, why),
             line.function, line.source_line, to_seconds(loop.time.weight),
             "Faster arithmetic will not help, so move fewer bytes: merge the passes over the same arrays, "
             "work in "
             "blocks that fit the cache, or use smaller types."});
    }
    return explained;
}

}  // namespace sepia::analyzer::advice
