#include "analyzer/exports/thread_timelines.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/device_time.h"
#include "analyzer/query/event_choice.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/query/selected_spans.h"

namespace sepia::analyzer {
namespace {

// For a sample of an event that says nothing of time.
constexpr uint64_t kUsualMicroseconds = 1000;

// A running sample stands for the time before it was taken, and a wait's is timed at its start.
TimedStack stack_of(const WalkedSample& sample, const result::Event& event, const TimeRange& range) {
    const uint64_t time = sample.row.microseconds;
    if (is_wait(event))
        return {{time, std::min(time + sample.row.period / kMicrosecond, range.to)}, sample.node, true};
    const bool is_time = event.measures_cpu_time || is_device_time(event);
    const uint64_t length = is_time ? weight_of(sample.row, event) / kMicrosecond : kUsualMicroseconds;
    return {{std::max(time - std::min(time, length), range.from), time}, sample.node};
}

// A timer's jitter would otherwise break every call into pieces. Longer gaps are time off the CPU, and stay.
void join_neighbours(std::vector<TimedStack>& stacks) {
    const auto time_of = [](const TimedStack& stack) { return stack.is_wait ? stack.start : stack.end; };
    std::stable_sort(stacks.begin(), stacks.end(),
                     [&](const auto& one, const auto& other) { return time_of(one) < time_of(other); });
    for (size_t index = 1; index < stacks.size(); ++index) {
        const uint64_t before = stacks[index - 1].end;
        TimedStack& stack = stacks[index];
        const uint64_t jitter = stack.is_wait ? 0 : (stack.end - stack.start) / 10;
        if (stack.start <= before + jitter) stack.start = before;
        stack.end = std::max(stack.end, stack.start);
    }
    std::erase_if(stacks, [](const TimedStack& stack) { return stack.start == stack.end; });
}

// Of two that coincide, the outer one ended, and was stored, later.
void sort_outermost_first(std::vector<NamedSpan>& spans) {
    std::reverse(spans.begin(), spans.end());
    std::stable_sort(spans.begin(), spans.end(), [](const NamedSpan& one, const NamedSpan& other) {
        return std::pair(one.start, other.end) < std::pair(other.start, one.end);
    });
}

ThreadTimeline& timeline_of(const result::Part& part, result::ThreadId id, Timelines& timelines) {
    const result::Thread& thread = part.threads[id];
    const result::Process& row = part.processes[thread.process];
    ProcessTimeline& process = timelines.processes[{row.pid, part.run.host, part.run.rank}];
    process.name = process_label(row.name, part.run.rank);
    ThreadTimeline& timeline = process.threads[thread.tid];
    timeline.name = thread.name;
    return timeline;
}

}  // namespace

std::string process_label(const std::string& name, std::optional<uint32_t> rank) {
    return rank ? fmt::format("{} (rank {})", name, *rank) : name;
}

Timelines read_timelines(const Parts& parts, const Query& query) {
    Timelines timelines;
    const result::Part* part = nullptr;
    std::vector<ThreadTimeline*> threads;
    std::vector<bool> has_samples;
    const auto thread = [&](result::ThreadId id) -> ThreadTimeline& {
        if (threads[id] == nullptr) threads[id] = &timeline_of(*part, id, timelines);
        return *threads[id];
    };
    SampleWalk walk;
    walk.begin_part = [&](const result::Part& next) {
        part = &next;
        threads.assign(next.threads.size(), nullptr);
        has_samples.assign(next.threads.size(), false);
    };
    walk.sample = [&](const WalkedSample& sample) {
        has_samples[sample.row.thread] = true;
        thread(sample.row.thread)
            .stacks.push_back(stack_of(sample, part->events[sample.row.event], query.time));
    };
    walk.end_part = [&](const result::Part& ended) {
        for (const result::Span& span : selected_spans(parts, ended, query, has_samples)) {
            const bool is_state = span.kind >= result::SpanKind::running;
            const bool is_own =
                span.thread != result::kEveryThread && (is_state || span.kind == result::SpanKind::task);
            std::vector<NamedSpan>& spans = !is_own    ? timelines.spans
                                            : is_state ? thread(span.thread).states
                                                       : thread(span.thread).tasks;
            spans.push_back({{span.start_microseconds, span.start_microseconds + span.microseconds},
                             span.kind,
                             ended.labels[span.label].value});
        }
    };
    timelines.profile = walk_samples(parts, query, walk);

    sort_outermost_first(timelines.spans);
    for (auto& [id, process] : timelines.processes) {
        for (auto& [tid, timeline] : process.threads) {
            join_neighbours(timeline.stacks);
            sort_outermost_first(timeline.tasks);
            sort_outermost_first(timeline.states);
        }
    }
    return timelines;
}

}  // namespace sepia::analyzer
