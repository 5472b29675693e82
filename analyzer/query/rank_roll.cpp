#include "analyzer/query/rank_roll.h"

#include <fmt/format.h>

#include <cstring>

#include "common/os/files.h"
#include "common/result/ranks.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kMostRanges = 12;
constexpr size_t kMostCauses = 5;
constexpr uint32_t kMostRanks = 1 << 24;

std::string fate_of(const result::Run& run) {
    if (run.state == result::State::collecting) {
        return "unfinished: the collector was killed, or is still running. The profile lacks at most the "
               "last second that was collected, and 'sepia finalize' adds its source lines.";
    }
    const int status = run.exit_status.value_or(0);
    if (status == 0) return "";
    const char* signal = status > 128 ? ::sigabbrev_np(status - 128) : nullptr;
    return signal == nullptr
               ? fmt::format("exited with status {}.", status)
               : fmt::format("crashed or killed, by SIG{}. The profile goes up to that moment.", signal);
}

// With why.
std::map<uint32_t, std::string> unreadable_ranks(const Parts& parts) {
    std::map<uint32_t, std::string> ranks;
    for (const auto& [path, why] : parts.left_out()) {
        if (const auto rank = result::rank_of_part(path)) ranks[*rank] = why;
    }
    return ranks;
}

}  // namespace

std::string ranks_text(const std::vector<uint32_t>& ranks) {
    std::vector<std::string> ranges;
    size_t next = 0;
    while (next < ranks.size() && ranges.size() < kMostRanges) {
        const uint32_t first = ranks[next++];
        while (next < ranks.size() && ranks[next] == ranks[next - 1] + 1) ++next;
        ranges.push_back(first == ranks[next - 1] ? std::to_string(first)
                                                  : fmt::format("{}-{}", first, ranks[next - 1]));
    }
    if (next < ranks.size()) ranges.push_back(fmt::format("and {} more", ranks.size() - next));
    return (ranks.size() == 1 ? "rank " : "ranks ") + text::join(ranges, ", ");
}

void RankRoll::add(const result::Run& run) {
    if (!run.rank) return;
    fates_[*run.rank] = fate_of(run);
    jobs_.insert(run.job);
    count_ = std::max(count_, std::min(run.rank_count.value_or(0), kMostRanks));
    chosen_ = run.chosen_ranks;
}

std::vector<uint32_t> RankRoll::absent(const Parts& parts) const {
    std::vector<uint32_t> ranks;
    if (!os::is_directory(parts.name())) return ranks;  // One part was asked for.
    const result::RankSet chosen(chosen_);
    const auto unreadable = unreadable_ranks(parts);
    for (uint32_t rank = 0; rank < count_; ++rank) {
        if (chosen.holds(rank) && !fates_.contains(rank) && !unreadable.contains(rank)) ranks.push_back(rank);
    }
    return ranks;
}

Notes RankRoll::warnings(const Parts& parts) const {
    std::map<std::string, std::vector<uint32_t>> by_fate;
    for (const auto& [rank, fate] : fates_) {
        if (!fate.empty()) by_fate[fate].push_back(rank);
    }
    size_t told = 0;
    for (const auto& [rank, why] : unreadable_ranks(parts))
        by_fate[++told <= kMostCauses ? "left out, since " + why : "left out too, as unreadable."].push_back(
            rank);
    for (const uint32_t rank : absent(parts))
        by_fate
            ["no part in this result. Either collection never began there, or the hosts do not share this "
             "directory; then copy each host's files into it."]
                .push_back(rank);

    Notes warnings;
    warnings.reserve(by_fate.size() + 1);
    for (const auto& [fate, ranks] : by_fate)
        warnings.push_back(warning(fmt::format("MPI {}: {}", ranks_text(ranks), fate)));
    if (jobs_.size() > 1)
        warnings.push_back(
            warning(fmt::format("{} mixes the ranks of {} different jobs.", parts.name(), jobs_.size())));
    return warnings;
}

}  // namespace sepia::analyzer
