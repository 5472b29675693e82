#include "collector/import/perf_data/time_order.h"

#include <algorithm>
#include <utility>

namespace sepia::collector::perf_data {
namespace {

Nanoseconds time_of(const HeldRecord& record) {
    return record.stamp.time;
}

}  // namespace

void TimeOrder::add(HeldRecord record) {
    if (time_of(record) != 0 && time_of(record) < released_until_) ++stragglers_;
    latest_ = std::max(latest_, time_of(record));
    held_bytes_ += record.memory();
    held_.push_back(std::move(record));
    if (held_bytes_ <= most_bytes_) return;
    sort();
    while (held_bytes_ > most_bytes_ / 2) release_first((held_.size() + 1) / 2);
}

void TimeOrder::end_round() {
    release(std::exchange(latest_of_last_round_, latest_));
}

void TimeOrder::sort() {
    if (!std::ranges::is_sorted(held_, {}, time_of)) std::ranges::stable_sort(held_, {}, time_of);
}

void TimeOrder::release(Nanoseconds limit) {
    sort();
    release_first(std::ranges::upper_bound(held_, limit, {}, time_of) - held_.begin());
}

void TimeOrder::release_first(size_t count) {
    for (size_t index = 0; index < count; ++index) {
        held_bytes_ -= held_[index].memory();
        released_until_ = std::max(released_until_, time_of(held_[index]));
        released_.push_back(std::move(held_[index]));
    }
    held_.erase(held_.begin(), held_.begin() + count);
}

}  // namespace sepia::collector::perf_data
