#include "features/terminal/live/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace sepia::terminal {

// What is counted in a run, and not by time.
constexpr uint64_t result::Run::*kTallies[] = {&result::Run::lost_samples,     &result::Run::lost_records,
                                               &result::Run::throttles,        &result::Run::shortened_stacks,
                                               &result::Run::left_out_time,    &result::Run::left_out_samples,
                                               &result::Run::undecided_samples};

struct Interval {
    struct Commit {
        uint64_t microseconds = 0;
        std::array<uint64_t, std::size(kTallies)> tallies{};
    };

    result::Part part;
    TimeRange time;  // In the recording.
    std::vector<Commit> commits = std::vector<Commit>(1);

    // For the reading lane: a closed interval is measured once for a choice, and not at each refresh.
    mutable std::string measured_key;
    mutable Activity measured;
};

namespace {

constexpr const char* kLiveName = "live";
constexpr uint64_t kMeasuredStep = 50'000;

// Those of the commits that the range touches, so no loss in it goes untold.
void cut_tallies(const Interval& interval, TimeRange range, result::Run& run) {
    const auto& commits = interval.commits;
    const auto before =
        std::prev(std::ranges::upper_bound(commits, range.from, {}, &Interval::Commit::microseconds));
    const auto last = std::ranges::lower_bound(commits, range.to, {}, &Interval::Commit::microseconds);
    for (size_t index = 0; index < std::size(kTallies); ++index)
        run.*kTallies[index] = last->tallies[index] - before->tallies[index];
}

void cut_spans(TimeRange range, std::vector<result::Span>& spans) {
    std::erase_if(spans, [&](const result::Span& span) {
        return span.start_microseconds >= range.to ||
               span.start_microseconds + span.microseconds < range.from;
    });
    for (result::Span& span : spans) {
        const uint64_t end = std::min(span.start_microseconds + span.microseconds, range.to) - range.from;
        span.start_microseconds = std::max(span.start_microseconds, range.from) - range.from;
        span.microseconds = end - span.start_microseconds;
    }
}

// `range` is timed from the interval's start.
result::Part cut_interval(const Interval& interval, TimeRange range) {
    result::Part part = interval.part;
    std::vector<result::Sample> kept;
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
        for (const result::Sample& sample : samples) {
            if (sample.microseconds >= range.from && sample.microseconds < range.to)
                kept.emplace_back(sample).microseconds -= range.from;
        }
    });
    part.sample_chunks.clear();
    result::add_samples(part, kept);
    cut_spans(range, part.spans);

    result::Run& run = part.run;
    cut_tallies(interval, range, run);
    run.state = result::State::collected;
    run.start_monotonic += range.from * kMicrosecond;
    run.start_realtime += range.from * kMicrosecond;
    run.elapsed = (range.to - range.from) * kMicrosecond;
    run.user_time = run.system_time = std::nullopt;  // The kernel's accounts are of the whole interval.
    return part;
}

}  // namespace

LiveRecording::LiveRecording(std::vector<std::shared_ptr<const Interval>> intervals, Nanoseconds window)
    : intervals_(std::move(intervals)), window_(window) {}

TimeRange LiveRecording::extent() const {
    if (intervals_.empty()) return {0, 1};
    const uint64_t end = std::max<uint64_t>(intervals_.back()->time.to, 1);
    return {std::max(intervals_.front()->time.from, end - std::min(end, kHistory / kMicrosecond)), end};
}

TimeRange LiveRecording::shown(TimeRange chosen) const {
    const TimeRange all = extent();
    if (chosen.is_everything()) chosen.from = all.to - std::min(all.to, window_ / kMicrosecond);
    return {std::clamp(chosen.from, all.from, all.to), std::clamp(chosen.to, all.from, all.to)};
}

std::vector<result::Part> LiveRecording::cut(TimeRange chosen) const {
    const TimeRange range = shown(chosen);
    std::vector<result::Part> parts;
    for (const auto& interval : intervals_) {
        const auto [start, end] = interval->time;
        const uint64_t from = std::max(range.from, start);
        const uint64_t to = std::min(range.to, end);
        if (from < to) parts.push_back(cut_interval(*interval, {from - start, to - start}));
    }
    return parts;
}

Opened LiveRecording::open(const Choice& choice) const {
    const TimeRange range = shown(choice.query.time);
    if (const std::string key = fmt::format("{} {} {}", range.from, range.to, stacks_key(choice));
        key != opened_key_) {
        std::vector<result::Part> parts = cut(choice.query.time);
        // Or each screen would advise to finalize, which saving does.
        for (result::Part& part : parts) part.run.state = result::State::finalized;
        opened_ = std::make_shared<const Parts>(kLiveName, std::move(parts), choice.frames, choice.charging);
        opened_key_ = key;
    }
    Opened opened{opened_, query_of(choice), range, range.from};
    opened.query.time = {};
    const auto first =
        std::ranges::find_if(intervals_, [&](const auto& one) { return one->time.to > range.from; });
    if (first != intervals_.end()) opened.origin = std::max(range.from, (*first)->time.from);
    return opened;
}

void LiveRecording::measure(const Choice& choice, Activity& activity, const Interest& interest) const {
    for (const auto& interval : intervals_) {
        Activity& measured = interval->measured;
        if (interval->measured_key != samples_key(choice)) {
            interval->measured_key.clear();
            const uint64_t length = std::max<uint64_t>(interval->time.to - interval->time.from, 1);
            measured = {{0, length}, std::vector<double>(length / kMeasuredStep + 1)};
            std::vector<result::Part> alone(1, interval->part);
            measured.add_samples(Parts(kLiveName, std::move(alone), choice.frames, choice.charging),
                                 query_of(choice), interest);
            interval->measured_key = samples_key(choice);
        }
        const auto edge = [&](size_t step) {
            return interval->time.from + measured.axis.to * step / measured.steps.size();
        };
        for (size_t step = 0; step < measured.steps.size(); ++step)
            activity.add(edge(step), edge(step + 1), measured.steps[step]);
    }
}

void History::add(result::Part part) {
    if (!start_) start_ = part.run.start_monotonic;
    const uint64_t from = (part.run.start_monotonic - *start_) / kMicrosecond;
    const uint64_t length = part.run.elapsed / kMicrosecond;
    Interval interval{std::move(part), {from, from + length}};
    if (!intervals_.empty() && intervals_.back()->time.from == from) {
        interval.commits = intervals_.back()->commits;
        intervals_.pop_back();
    }
    Interval::Commit& commit = interval.commits.emplace_back(Interval::Commit{length});
    for (size_t index = 0; index < std::size(kTallies); ++index)
        commit.tallies[index] = interval.part.run.*kTallies[index];
    std::erase_if(intervals_, [&](const auto& old) {
        return old->time.to + kHistory / kMicrosecond <= interval.time.to;
    });
    intervals_.push_back(std::make_shared<const Interval>(std::move(interval)));
}

std::shared_ptr<const LiveRecording> History::recording(Nanoseconds window) const {
    return std::make_shared<const LiveRecording>(intervals_, window);
}

}  // namespace sepia::terminal
