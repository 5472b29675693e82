#include "features/terminal/model/recording.h"

#include <algorithm>

#include "analyzer/query/event_choice.h"
#include "analyzer/query/sample_walk.h"

namespace sepia::terminal {

void Activity::add(uint64_t from, uint64_t to, double weight) {
    to = std::max(to, from + 1);
    if (to <= axis.from || from >= axis.to || steps.empty()) return;
    const auto count = static_cast<double>(steps.size());
    const double steps_a_microsecond = count / static_cast<double>(axis.to - axis.from);
    const double start = static_cast<double>(std::max(from, axis.from) - axis.from) * steps_a_microsecond;
    const double end = static_cast<double>(std::min(to, axis.to) - axis.from) * steps_a_microsecond;
    const double weight_a_step = weight / (static_cast<double>(to - from) * steps_a_microsecond);
    for (auto step = static_cast<size_t>(start); step < steps.size() && static_cast<double>(step) < end;
         ++step) {
        const auto edge = static_cast<double>(step);
        steps[step] += weight_a_step * (std::min(end, edge + 1) - std::max(start, edge));
    }
}

void Activity::add_samples(const Parts& parts, Query query, const Interest& interest) {
    query.keys.clear();
    query.time = {};
    const result::Part* current = nullptr;
    const auto add_sample = [&](const WalkedSample& sample) {
        interest.check();
        // A wait lasts from its time on, and CPU time was spent before its sample.
        const uint64_t time = sample.row.microseconds;
        const bool waits = is_wait(current->events[sample.row.event]);
        const uint64_t before = waits ? 0 : std::min(time, sample.row.cpu_time / kMicrosecond);
        const uint64_t after = waits ? sample.row.period / kMicrosecond : 0;
        add(time - before, time + after, static_cast<double>(sample.weight));
    };
    walk_samples(parts, query, {[&current](const result::Part& part) { current = &part; }, add_sample});
}

StoredRecording::StoredRecording(Reader read, const Choice& first)
    : read_(std::move(read)),
      parts_(std::make_shared<const Parts>(read_(first))),
      stacks_key_(stacks_key(first)),
      name_(parts_->name()) {}

TimeRange StoredRecording::extent() const {
    if (extent_) return *extent_;
    Nanoseconds end = kMicrosecond;
    parts_->for_each([&](const result::Part& part) {
        end = std::max(end, parts_->since_origin(part.run.start_realtime + part.run.elapsed));
    });
    return extent_.emplace(TimeRange{0, end / kMicrosecond});
}

Opened StoredRecording::open(const Choice& choice) const {
    if (stacks_key(choice) != stacks_key_) {
        parts_ = std::make_shared<const Parts>(read_(choice));
        stacks_key_ = stacks_key(choice);
    }
    return {parts_, query_of(choice), choice.query.time};
}

void StoredRecording::measure(const Choice& choice, Activity& activity, const Interest& interest) const {
    const Opened opened = open(choice);
    opened.parts->despite_damage([&] {
        std::ranges::fill(activity.steps, 0);
        activity.add_samples(*opened.parts, opened.query, interest);
    });
}

}  // namespace sepia::terminal
