#include "analyzer/html/page_samples.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/containers/flat_map.h"
#include "common/os/clock.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kFewestStepsAtFirst = 2000;
constexpr uint64_t kFewestSteps = 32;

auto order_of(const PageSample& row) {
    return std::tie(row.thread, row.series, row.microseconds, row.stack);
}

uint64_t end_of(const PageSample& row) {
    return row.microseconds + (row.is_wait ? row.weight / kMicrosecond : 0);
}

}  // namespace

void PageSamples::add(const PageSample& sample) {
    end_ = std::max(end_, end_of(sample));
    if (sample.is_wait) {
        // A long wait is stored in slices, whose times are rounded.
        const auto [last, is_first] =
            last_waits_.try_emplace(pair_key(sample.thread, sample.series), rows_.size());
        if (PageSample* before = is_first ? nullptr : &rows_[last->second];
            before != nullptr && before->stack == sample.stack &&
            sample.microseconds - end_of(*before) <= 1) {
            before->weight += sample.weight;
            return;
        }
        last->second = rows_.size();
    }
    rows_.push_back(sample);
    if (rows_.size() / 2 > std::max<uint64_t>(most_, size_after_shrinking_)) shrink();
}

// A wait that is longer than a step stays as it is.
void PageSamples::add_up() {
    for (PageSample& row : rows_) {
        if (step_ != 0 && end_of(row) - row.microseconds < step_)
            row.microseconds -= row.microseconds % step_;
    }
    std::ranges::sort(rows_, {}, order_of);
    if (step_ == 0) return;
    size_t kept = 0;
    for (const PageSample& row : rows_) {
        if (kept != 0 && order_of(rows_[kept - 1]) == order_of(row)) {
            rows_[kept - 1].weight += row.weight;
            rows_[kept - 1].count += row.count;
        } else {
            rows_[kept++] = row;
        }
    }
    rows_.resize(kept);
}

void PageSamples::shrink() {
    if (step_ == 0 && rows_.size() > most_) {
        for (step_ = 1; microseconds_ / step_ >= 10 * kFewestStepsAtFirst;) step_ *= 10;
    }
    for (add_up(); rows_.size() > most_ && microseconds_ / step_ >= 2 * kFewestSteps; add_up()) step_ *= 2;
    size_after_shrinking_ = rows_.size();
    last_waits_.clear();
}

void PageSamples::finish(const std::vector<uint32_t>& lanes) {
    for (PageSample& row : rows_) row.thread = lanes[row.thread];
    shrink();
}

// The samples of one lane and series make a track. The page counts time in microseconds, and what rounding
// leaves over goes to the next sample.
void PageSamples::write(const Profile& profile, Payload& payload) const {
    std::vector<std::pair<PageSample, uint64_t>> tracks;  // The last sample, and how many there are.
    std::vector<uint64_t> gaps;
    std::vector<uint64_t> weights;
    uint64_t left_over = 0;
    for (const PageSample& row : rows_) {
        if (tracks.empty() || tracks.back().first.thread != row.thread ||
            tracks.back().first.series != row.series) {
            tracks.emplace_back();
            left_over = 0;
        }
        gaps.push_back(row.microseconds - std::exchange(tracks.back().first, row).microseconds);
        ++tracks.back().second;
        const uint64_t unit = profile.series[row.series].unit == Unit::nanoseconds ? kMicrosecond : 1;
        weights.push_back((left_over + row.weight) / unit);
        left_over = (left_over + row.weight) % unit;
    }
    payload.add_member("step", std::to_string(step_));
    payload.add_column("trackLane", tracks, [](const auto& track) { return track.first.thread; });
    payload.add_column("trackSeries", tracks, [](const auto& track) { return track.first.series; });
    payload.add_column("trackLength", tracks, [](const auto& track) { return track.second; });
    payload.add_column("sampleGap", gaps);
    payload.add_column("sampleWeight", weights);
    payload.add_column("sampleStack", rows_, [](const PageSample& row) { return row.stack; });
    payload.add_column("sampleCount", rows_, [](const PageSample& row) { return row.count; });
}

}  // namespace sepia::analyzer
