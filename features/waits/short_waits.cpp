#include "features/waits/short_waits.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace sepia::collector::waits {
namespace {

// Chance alone seldom leaves the witnesses this far short of what they should stand for.
constexpr unsigned kMostTimesOwnWeight = 4;

void merge_witness(result::Sample row, std::vector<result::Sample>& into) {
    const auto same = std::ranges::find_if(into, [&row](const auto& other) {
        return other.callers == row.callers && other.leaf == row.leaf && other.labels == row.labels &&
               other.data_address == row.data_address;
    });
    const Nanoseconds weight = std::exchange(row.period, 0);
    (same != into.end() ? *same : into.emplace_back(row)).period += weight;
}

Nanoseconds weight_of_all(std::span<const result::Sample> witnesses) {
    Nanoseconds weights = 0;
    for (const result::Sample& witness : witnesses) weights += witness.period;
    return weights;
}

void divide_among(std::span<const result::Sample> witnesses, Pool pool, const ShortWaits::Write& write) {
    Nanoseconds weights = weight_of_all(witnesses);
    for (const result::Sample& witness : witnesses) {
        const Nanoseconds share =
            witness.period == weights
                ? pool.time
                : static_cast<Nanoseconds>(static_cast<double>(pool.time) * witness.period / weights);
        write(&witness, pool.since, share);
        weights -= witness.period;
        pool = {pool.since + share, pool.time - share};
    }
}

}  // namespace

void ShortWaits::add_unmet(Nanoseconds from, Nanoseconds to, std::optional<Nanoseconds> length) {
    (length ? classes_[std::bit_width(*length)] : rest_).pool.add(from, to);
}

void ShortWaits::add_witness(const result::Sample& row, Nanoseconds weight,
                             std::optional<Nanoseconds> length) {
    result::Sample witness = row;
    witness.period = weight;
    if (length) merge_witness(witness, classes_[std::bit_width(*length)].witnesses);
    merge_witness(witness, rest_.witnesses);
}

void ShortWaits::share_out(Nanoseconds give_up_before, const Write& write) {
    for (auto& [width, like] : classes_) {
        const bool has_news = !like.witnesses.empty();
        if (has_news) like.earlier = std::exchange(like.witnesses, {});
        if (like.pool.time == 0 || (!has_news && like.pool.since >= give_up_before)) continue;
        const Pool pool = std::exchange(like.pool, {});
        if (like.earlier.empty()) {
            rest_.pool.add(pool.since, pool.since + pool.time);
        } else {
            divide_among(like.earlier, pool, write);
        }
    }
    if (rest_.pool.time != 0 && rest_.witnesses.empty() && rest_.pool.since >= give_up_before) return;
    const auto [pool, witnesses, earlier] = std::exchange(rest_, {});
    if (pool.time == 0) return;
    const Nanoseconds explained = std::min(pool.time, kMostTimesOwnWeight * weight_of_all(witnesses));
    divide_among(witnesses, {pool.since, explained}, write);
    write(nullptr, pool.since + explained, pool.time - explained);
}

}  // namespace sepia::collector::waits
