#include "analyzer/metrics/count_sums.h"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>

namespace sepia::analyzer {

bool CountSums::selects(const result::Count& count) const {
    const uint64_t middle = std::midpoint(count.start, count.end) / kMicrosecond;
    if (middle < query_.time.from || middle >= query_.time.to) return false;

    std::optional<bool> wanted;
    for (const Filter& filter : query_.filters) {
        if (filter.key != Key::cpu || !count.cpu) continue;
        const bool matches = fnmatch(filter.pattern.c_str(), std::to_string(*count.cpu).c_str(), 0) == 0;
        if (filter.negated && matches) return false;
        if (!filter.negated) wanted = wanted.value_or(false) || matches;
    }
    return wanted.value_or(true);
}

void CountSums::add(const result::Part& part) {
    std::vector<size_t> index_of;
    const size_t known = events_.size();
    for (const result::Event& event : part.events) {
        const auto same =
            std::find_if(events_.begin(), events_.begin() + known,
                         [&](const result::Event& other) { return is_same_event(event, other); });
        const auto index = static_cast<size_t>(same - events_.begin());
        index_of.push_back(index < known ? index : events_.size());
        if (index == known) events_.push_back(event);
    }

    for (const result::Count& count : part.counts) {
        const result::Count& first = part.counts.front();
        has_intervals_ = has_intervals_ || (count.repetition == first.repetition && count.end != first.end);
        all_.try_emplace(index_of[count.event]);  // Supported, even if the query selects none of it.
        if (!selects(count)) continue;
        auto& [start, end] = spans_.try_emplace(count.repetition, count.start, count.end).first->second;
        start = std::min(start, count.start);
        end = std::max(end, count.end);

        const auto add_to = [&count](Repetitions& repetitions) {
            Sum& sum = repetitions[count.repetition];
            sum.estimate += count.estimate();
            sum.enabled += count.enabled;
            sum.running += count.running;
            if (count.running == 0) sum.unseen += count.enabled;
        };
        add_to(all_[index_of[count.event]]);
        if (count.cpu) add_to(by_cpu_[*count.cpu][index_of[count.event]]);
    }
}

Tally CountSums::mean_of(const Repetitions& repetitions, std::vector<double>& each) {
    Nanoseconds enabled = 0;
    Nanoseconds running = 0;
    Nanoseconds unseen = 0;
    for (const auto& [number, sum] : repetitions) {
        enabled += sum.enabled;
        running += sum.running;
        unseen += sum.unseen;
        if (sum.running == 0 || sum.enabled <= sum.unseen) continue;
        each.push_back(static_cast<double>(sum.estimate * sum.enabled / (sum.enabled - sum.unseen)));
    }
    if (each.empty()) return {.share = 0};
    return {.count = std::accumulate(each.begin(), each.end(), 0.0) / each.size(),
            .share = std::min(1.0, static_cast<double>(running) / static_cast<double>(enabled)),
            .running = running / each.size(),
            .has_gaps = unseen > enabled / 10};
}

std::vector<TalliedEvent> CountSums::totals() const {
    std::vector<TalliedEvent> totals;
    totals.reserve(events_.size());
    for (const result::Event& event : events_)
        totals.push_back({.event = event, .in_nanoseconds = event.unit == EventUnit::nanoseconds});
    for (const auto& [index, repetitions] : all_) {
        totals[index].total = mean_of(repetitions, totals[index].repetitions);
        totals[index].supported = true;
    }
    return totals;
}

std::map<uint32_t, std::vector<Tally>> CountSums::by_cpu() const {
    std::map<uint32_t, std::vector<Tally>> rows;
    for (const auto& [cpu, events] : by_cpu_) {
        rows[cpu].resize(events_.size());
        for (const auto& [index, repetitions] : events) {
            std::vector<double> each;
            rows[cpu][index] = mean_of(repetitions, each);
        }
    }
    return rows;
}

double CountSums::seconds() const {
    double sum = 0;
    for (const auto& [repetition, span] : spans_) sum += to_seconds(span.second - span.first);
    return spans_.empty() ? 0 : sum / spans_.size();
}

}  // namespace sepia::analyzer
