#include "common/result/ranks.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/files.h"
#include "common/result/part.h"
#include "common/text/split.h"

namespace sepia::result {
namespace {

constexpr std::string_view kPrefix = "result-rank";
constexpr std::string_view kSuffix = ".db";
// A thousand ranks start at once, so each asks only a few of the others.
constexpr size_t kMostAsked = 8;

bool is_other_job(const std::vector<std::string>& parts, const Run& run) {
    for (size_t index = 0; index < std::min(parts.size(), kMostAsked); ++index) {
        if (const auto other = read_run(parts[index]))
            return other->job != run.job || other->rank_count != run.rank_count ||
                   other->analysis != run.analysis;
    }
    return false;
}

}  // namespace

std::string rank_part_name(uint32_t rank) {
    return fmt::format("{}{:05}{}", kPrefix, rank, kSuffix);
}

std::optional<uint32_t> rank_of_part(const std::string& path) {
    const std::string name = os::base_name(path);
    if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) return std::nullopt;
    return text::parse_integer<uint32_t>(
        name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size()));
}

RankSet::RankSet(std::string_view typed) {
    if (typed.empty()) return;
    for (const std::string_view range : text::split(typed, ',')) {
        const std::vector<std::string_view> ends = text::split(range, '-');
        const auto first = text::parse_integer<uint32_t>(text::trim(ends.front()));
        const auto last = text::parse_integer<uint32_t>(text::trim(ends.back()));
        if (ends.size() > 2 || !first || !last || *first > *last)
            throw Error(fmt::format("--ranks takes ranks and ranges, such as 0,4-7; not '{}'", typed));
        ranges_.emplace_back(*first, *last);
    }
}

bool RankSet::holds(uint32_t rank) const {
    const auto is_within = [rank](const auto& range) { return range.first <= rank && rank <= range.second; };
    return ranges_.empty() || std::any_of(ranges_.begin(), ranges_.end(), is_within);
}

void require_same_job(const std::string& directory, const Run& run) {
    const std::vector<std::string> parts = parts_in(directory);
    const auto is_in_the_way = [&run](const std::string& part) {
        return rank_of_part(part).value_or(*run.rank) == *run.rank;
    };
    if (std::none_of(parts.begin(), parts.end(), is_in_the_way) && !is_other_job(parts, run)) return;
    throw Error(
        fmt::format("{} already holds the result of another job, and two are never mixed. "
                    "Name another directory with -r DIR, or remove that one.",
                    directory));
}

NewDirectory join_directory(const std::string& requested, const Run& run) {
    require_same_job(requested, run);
    NewDirectory directory = make_directory(requested);
    directory.created = false;  // Another rank may be about to write there.
    return directory;
}

}  // namespace sepia::result
