#include "features/roofline/limits.h"

#include <algorithm>

namespace sepia::analyzer::roofline {
namespace {

using result::Roof;
using result::RoofKind;

// With fewer, a rate could well be off by half.
constexpr uint64_t kFewestSamplesForRate = 10;
// Both a roof and a rate are measured, so work that is at a roof may seem a little above it.
constexpr double kMostOfRoofBelow = 110;
// That roof is of one stream of loads. Several streams, with stores among them, can get more.
constexpr double kMostOfMemoryRoofBelow = 140;

}  // namespace

const char* roof_name(RoofKind kind) {
    constexpr const char* kNames[] = {
        "scalar single", "scalar double", "vector single", "vector double", "L1", "L2", "L3", "memory"};
    return kNames[static_cast<size_t>(kind)];
}

std::optional<double> roof_for_each(std::span<const Roof> roofs, RoofKind kind, uint32_t threads) {
    std::optional<double> least;
    for (const Roof& roof : roofs) {
        if (roof.kind != kind || (roof.threads > 1 && threads == 1)) continue;
        const double share = static_cast<double>(roof.per_second) / std::min(roof.threads, threads);
        least = std::min(least.value_or(share), share);
    }
    return least;
}

uint64_t last_cache_bytes(std::span<const Roof> roofs, uint32_t threads) {
    uint64_t bytes = 0;
    for (const Roof& roof : roofs) {
        if (roof.threads == 1 || threads > 1) bytes = std::max(bytes, roof.capacity);
    }
    return bytes;
}

Standing standing_of(const TimedCounts& counts, const TimedWork& timed, uint32_t threads) {
    const CountedWork& work = timed.work;
    Standing standing;
    if (work.bytes() != 0) standing.flops_per_byte = static_cast<double>(work.flops()) / work.bytes();
    if (!counts.disagreement.empty() || timed.time.samples < kFewestSamplesForRate || timed.time.weight == 0)
        return standing;
    const double flops = work.flops() / to_seconds(timed.time.weight);
    const double bytes = work.bytes() / to_seconds(timed.time.weight);
    standing.flops_per_second = flops;
    standing.bytes_per_second = bytes;

    const bool is_single = work.single_flops > work.double_flops;
    const RoofKind scalar = is_single ? RoofKind::scalar_single : RoofKind::scalar_double;
    const RoofKind vector = is_single ? RoofKind::vector_single : RoofKind::vector_double;
    for (const RoofKind kind : {scalar, vector, RoofKind::l1, RoofKind::l2, RoofKind::l3, RoofKind::memory}) {
        const std::optional<double> roof = roof_for_each(counts.roofs, kind, threads);
        const double rate = kind >= RoofKind::l1 ? bytes : flops;
        if (!roof || rate == 0 || (kind == scalar && work.vector_bits != 0)) continue;
        const double percent = 100 * rate / *roof;
        const bool is_limit = kind == vector || kind == RoofKind::l1;
        if (is_limit) standing.limit_percent = std::max(standing.limit_percent.value_or(0), percent);
        const double most = kind == RoofKind::memory ? kMostOfMemoryRoofBelow : kMostOfRoofBelow;
        if ((is_limit || percent <= most) && percent > standing.next_roof_percent.value_or(0)) {
            standing.next_roof = kind;
            standing.next_roof_percent = percent;
        }
    }
    return standing;
}

}  // namespace sepia::analyzer::roofline
