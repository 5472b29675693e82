#include "analyzer/reports/run_figures.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analyzer/query/event_choice.h"
#include "analyzer/query/frames.h"
#include "common/result/heap.h"

namespace sepia::analyzer {
namespace {

using result::StackRoot;

void add_run(const result::Run& run, result::Run& sum) {
    // Unknown in one part is unknown in all.
    for (const auto time :
         {&result::Run::user_time, &result::Run::system_time, &result::Run::collector_time}) {
        if (sum.*time && run.*time) {
            *(sum.*time) += *(run.*time);
        } else {
            (sum.*time).reset();
        }
    }
    // Ranks run side by side, and intervals one after the other.
    const Nanoseconds end = std::max(sum.start_realtime + sum.elapsed, run.start_realtime + run.elapsed);
    sum.start_realtime = std::min(sum.start_realtime, run.start_realtime);
    sum.elapsed = end - sum.start_realtime;
    sum.state = std::min(sum.state, run.state);
    if (sum.exit_status.value_or(0) == 0 && run.exit_status) sum.exit_status = run.exit_status;
    sum.lost_samples += run.lost_samples;
    sum.lost_records += run.lost_records;
    sum.throttles += run.throttles;
    sum.shortened_stacks += run.shortened_stacks;
    sum.left_out_time += run.left_out_time;
    sum.left_out_samples += run.left_out_samples;
    sum.undecided_samples += run.undecided_samples;
}

void add_spans(const result::Part& part, RunFigures& figures) {
    using enum result::SpanKind;
    std::vector<SpanTotal*> by_label(part.labels.size());
    for (const result::Span& span : part.spans) {
        if (span.kind != task && span.kind != frame && span.kind != region) continue;
        SpanTotal*& total = by_label[span.label];
        if (total == nullptr)
            total = &figures.spans[{part.labels[span.label].key, part.labels[span.label].value}];
        ++total->count;
        total->microseconds += span.microseconds;
        total->longest = std::max(total->longest, span.microseconds);
    }
}

template <class Row, class Matches>
Row& row_for(const result::Event& event, std::vector<Row>& rows, Matches matches) {
    const auto found = std::find_if(rows.begin(), rows.end(), [&](const Row& row) {
        return row.event.name == event.name && matches(row.event);
    });
    return found != rows.end() ? *found : rows.emplace_back(Row{event});
}

void add_counts(const result::Part& part, RunFigures& figures) {
    std::vector<CountedEvent> sums(part.events.size());
    std::vector<std::set<uint32_t>> repetitions(part.events.size());
    for (const result::Count& count : part.counts) {
        CountedEvent& sum = sums[count.event];
        sum.scaled += static_cast<double>(count.estimate());
        sum.enabled += count.enabled;
        sum.running += count.running;
        repetitions[count.event].insert(count.repetition);
    }
    std::set<std::pair<std::string, std::string>> seen;
    for (result::EventId id = 0; id < part.events.size(); ++id) {
        const result::Event& event = part.events[id];
        // An event that stands in several groups counted the same run in each.
        if (repetitions[id].empty() || !seen.emplace(event.name, event.core_type).second) continue;
        CountedEvent& row = row_for(event, figures.counted, [&event](const auto& other) {
            return other.core_type == event.core_type;
        });
        row.scaled += sums[id].scaled / repetitions[id].size();
        row.enabled += sums[id].enabled;
        row.running += sums[id].running;
    }
}

void add_pauses_and_marks(const Parts& parts, const result::Part& part, RunFigures& figures) {
    for (const result::Span& span : part.spans) {
        const Nanoseconds start = part.run.start_realtime + span.start_microseconds * kMicrosecond;
        if (span.kind == result::SpanKind::pause) figures.paused += span.microseconds * kMicrosecond;
        if (span.kind == result::SpanKind::mark)
            figures.marks.emplace_back(parts.since_origin(start), part.labels[span.label].value);
    }
}

// Returns the first event's weight without a name, by module.
std::vector<uint64_t> add_samples(const Parts& parts, const result::Part& part, RunFigures& figures) {
    const std::vector<StackRoot> roots = result::stack_roots(part);
    std::vector<bool> is_named;
    is_named.reserve(part.locations.size());
    for (const result::Location& place : part.locations)
        is_named.push_back(part.functions[place.function].named);
    const auto first = std::find_if(part.events.begin(), part.events.end(), is_sampled);
    std::vector<bool> is_first;
    for (const result::Event& event : part.events) {
        is_first.push_back(event.name == (first == part.events.end() ? part.events.front() : *first).name);
    }

    StackEnds ends(part);
    std::vector<Amount> amounts(part.events.size());
    std::vector<uint64_t> unnamed(part.modules.size());
    if (std::any_of(part.events.begin(), part.events.end(), is_wait))
        (figures.waits ? *figures.waits : figures.waits.emplace()).add_threads(part);
    parts.for_each_chunk(part, [&](std::span<const result::Sample> samples) {
        for (const result::Sample& sample : samples) {
            const uint64_t weight = weight_of(sample, part.events[sample.event]);
            if (takes_away(part.events[sample.event].heap)) continue;
            amounts[sample.event] += {weight, sample.count()};
            if (is_wait(part.events[sample.event])) {
                figures.waits->add_wait(part, sample);
                if (roots[sample.callers] == StackRoot::not_collected)
                    continue;  // Told apart already, as unseen.
            }
            const StackRoot root = roots[sample.callers];
            figures.roots[static_cast<size_t>(root)] += sample.count();
            if (is_truncated(root) && root != StackRoot::not_collected)
                figures.ends[static_cast<size_t>(root)][static_cast<size_t>(ends.of(sample))] +=
                    sample.count();
            if (!is_named[sample.leaf] && is_first[sample.event])
                unnamed[part.locations[sample.leaf].module] += weight;
        }
    });
    for (result::EventId id = 0; id < part.events.size(); ++id) {
        if (!is_sampled(part.events[id]) && amounts[id].samples == 0) continue;
        if (part.events[id].heap > result::HeapRole::allocated) continue;
        SampledEvent& row = row_for(part.events[id], figures.sampled, [](const auto&) { return true; });
        row.samples += amounts[id].samples;
        row.weight += amounts[id].weight;
        figures.samples += amounts[id].samples;
    }
    return unnamed;
}

}  // namespace

void RunMeter::add(const result::Part& part) {
    if (figures_.parts++ == 0) {
        figures_.run = part.run;
    } else {
        add_run(part.run, figures_.run);
    }
    figures_.has_script_frames |= has_script_frames(part);
    for (const Note& note : part.notes) {
        if (notes_.insert(note.text).second) figures_.notes.push_back(note);
    }
    add_counts(part, figures_);
    add_spans(part, figures_);
    add_pauses_and_marks(parts_, part, figures_);
    figures_.starvation.add(part, figures_.notes);
    add_jit_runtimes(part, figures_.runtimes);
    energy_.add(part.run, energy_rows(parts_, part, figures_.notes));
    const std::vector<uint64_t> unnamed = add_samples(parts_, part, figures_);
    for (result::ModuleId id = 0; id < unnamed.size(); ++id) {
        if (unnamed[id] == 0) continue;
        const auto [entry, is_new] =
            unnamed_modules_.try_emplace(module_identity(part.modules[id]), unnamed_modules_.size());
        if (is_new) figures_.unnamed.push_back({part.modules[id]});
        figures_.unnamed[entry->second].weight += unnamed[id];
    }
}

RunFigures RunMeter::finish() {
    figures_.run.elapsed = parts_.since_origin(figures_.run.start_realtime + figures_.run.elapsed);
    std::ranges::stable_sort(figures_.unnamed, std::greater{}, &UnnamedCode::weight);
    figures_.energy = energy_.total();
    return std::move(figures_);
}

RunFigures measure_run(const Parts& parts) {
    RunMeter meter(parts);
    parts.for_each([&meter](const result::Part& part) { meter.add(part); });
    return meter.finish();
}

const SampledEvent* RunFigures::timed_event() const {
    const auto found = std::find_if(sampled.begin(), sampled.end(),
                                    [](const SampledEvent& row) { return row.event.measures_cpu_time; });
    return found == sampled.end() ? nullptr : &*found;
}

std::optional<Nanoseconds> RunFigures::cpu_time() const {
    if (!run.user_time || !run.system_time) return std::nullopt;
    return *run.user_time + *run.system_time;
}

std::optional<double> RunFigures::coverage() const {
    const Nanoseconds accounted = cpu_time().value_or(0);
    if (timed_event() == nullptr || accounted == 0) return std::nullopt;
    return static_cast<double>(timed_event()->weight + run.left_out_time) / accounted;
}

std::optional<uint64_t> RunFigures::due(const SampledEvent& row) const {
    const auto count = std::find_if(counted.begin(), counted.end(), [&row](const CountedEvent& other) {
        return other.event.name == row.event.name;
    });
    if (row.event.period != 1 || !row.event.core_type.empty() || count == counted.end() || paused != 0 ||
        run.state == result::State::collecting)
        return std::nullopt;
    return std::max<uint64_t>(std::llround(count->scaled), row.weight);
}

uint64_t RunFigures::user_stacks() const {
    return std::accumulate(roots.begin(), roots.end(), uint64_t{0}) -
           roots[static_cast<size_t>(StackRoot::kernel_only)];
}

std::optional<double> RunFigures::complete_stacks() const {
    if (run.stacks == result::StackMode::none || user_stacks() == 0) return std::nullopt;
    return static_cast<double>(roots[static_cast<size_t>(StackRoot::complete)]) / user_stacks();
}

std::optional<double> RunFigures::achieved_rate() const {
    if (sampled.empty() || !cpu_time() || run.traits.has(result::Trait::heap)) return std::nullopt;
    const result::Event& event = sampled.front().event;
    const Nanoseconds time = (event.user ? *run.user_time : 0) + (event.kernel ? *run.system_time : 0);
    if (time == 0) return std::nullopt;
    return (sampled.front().samples + run.left_out_samples) / to_seconds(time);
}

}  // namespace sepia::analyzer
