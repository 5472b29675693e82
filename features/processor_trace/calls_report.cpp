#include "features/processor_trace/calls_report.h"

#include <fmt/format.h>

#include "analyzer/query/sample_walk.h"
#include "analyzer/query/totals.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/columns.h"
#include "collector/processor_trace/trace.h"
#include "features/processor_trace/tables/tables.h"

namespace sepia::features {
namespace {

using namespace analyzer;

constexpr uint64_t kFunctionsInText = 20;
constexpr uint64_t kLongestCallsInText = 5;
constexpr uint64_t kLongestCallsInData = 100;

const char* gap_name(GapCause cause) {
    constexpr const char* kNames[kGapCauses] = {"overflow", "full buffer", "missing code", "kernel code",
                                                "mismatch"};
    return kNames[static_cast<size_t>(cause)];
}

// Most calls are far shorter than the times of other reports.
std::string format_call_time(Nanoseconds time) {
    if (time < kMicrosecond) return fmt::format("{} ns", time);
    if (time < kMillisecond) return fmt::format("{:.1f} µs", static_cast<double>(time) / kMicrosecond);
    return format_duration(time);
}

struct CallTimes {
    Nanoseconds total = 0;  // Recursion counts once.
    Nanoseconds longest = 0;
    uint64_t calls = 0;
};

struct LongCall {
    TracedCall row;  // Timed from the origin.
    FrameId frame = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
};

struct CallSurvey {
    Profile profile;
    TraceFacts facts;
    Notes warnings;
    std::map<FrameId, CallTimes> times;
    std::vector<LongCall> longest;
    std::vector<LongCall> gaps;
    std::vector<GapCause> gap_causes;

    const Series* series(const char* event) const {
        const auto found =
            std::ranges::find(profile.series, event, [](const Series& one) { return one.event.name; });
        return found != profile.series.end() ? &*found : nullptr;
    }
};

bool is_within(const TimeRange& range, Nanoseconds time) {
    return time / kMicrosecond >= range.from && time / kMicrosecond < range.to;
}

// A call is shown if its thread's calls of that function pass the filters.
using ShownCalls = std::map<std::pair<result::ThreadId, result::LocationId>, FrameId>;

void add_calls(const Parts& parts, const result::Part& part, const Query& query, const ShownCalls& shown,
               uint64_t most, CallSurvey& survey) {
    const Nanoseconds origin = parts.since_origin(part.run.start_realtime);
    const auto whose = [&part](const TracedCall& row, FrameId frame) {
        const result::Thread& thread = part.threads[row.thread];
        return LongCall{row, frame, part.processes[thread.process].pid, thread.tid};
    };
    std::map<std::pair<result::ThreadId, FrameId>, Nanoseconds> busy_until;
    for (TracedCall call : result::read_rows<TracedCall>(part)) {
        call.start += origin;
        const auto frame = shown.find({call.thread, call.entry});
        if (frame == shown.end() || !is_within(query.time, call.start)) continue;
        CallTimes& times = survey.times[frame->second];
        ++times.calls;
        times.longest = std::max(times.longest, call.length);
        if (Nanoseconds& until = busy_until[{call.thread, frame->second}]; call.start >= until) {
            times.total += call.length;
            until = call.start + call.length;
        }
        survey.longest.push_back(whose(call, frame->second));
    }
    std::ranges::stable_sort(survey.longest, std::greater{},
                             [](const LongCall& call) { return call.row.length; });
    if (survey.longest.size() > most) survey.longest.resize(most);
    for (const TraceGap& gap : result::read_rows<TraceGap>(part)) {
        if (!is_within(query.time, origin + gap.start)) continue;
        survey.gaps.push_back(whose({gap.thread, 0, origin + gap.start, gap.length}, 0));
        survey.gap_causes.push_back(gap.cause);
    }
}

CallSurvey survey_calls(const Parts& parts, Query query, uint64_t most_long_calls) {
    query.keys = {Key::function};
    query.every_event = true;
    query.inlined = false;  // Only a function with code of its own is called.
    query.callers = Callers::merged;
    query.weight = Weight::cpu;
    CallSurvey survey;
    ShownCalls shown;
    const result::Part* current = nullptr;
    const auto see_sample = [&](const WalkedSample& sample) {
        if (current->events[sample.row.event].name == collector::pt::kCalls)
            shown[{sample.row.thread, sample.row.leaf}] = sample.frame;
    };
    const auto end_part = [&](const result::Part& part) {
        for (const TraceFacts& facts : result::read_rows<TraceFacts>(part)) {
            survey.facts.bytes += facts.bytes;
            survey.facts.gaps += facts.gaps;
            survey.facts.calls_left_out += facts.calls_left_out;
            survey.facts.is_timed |= facts.is_timed;
            survey.facts.was_cut |= facts.was_cut;
        }
        for (const Note& note : part.notes) {
            if (note.text.starts_with("The trace ")) survey.warnings.push_back(warning(note.text));
        }
        add_calls(parts, part, query, std::exchange(shown, {}), most_long_calls, survey);
    };
    survey.profile = walk_samples(parts, query,
                                  {[&](const result::Part& part) { current = &part; }, see_sample, end_part});
    return survey;
}

Section calls_overview(const Parts& parts, const CallSurvey& survey) {
    const auto total = [&survey](const char* event) {
        const Series* series = survey.series(event);
        return series != nullptr ? series->selected.weight : 0;
    };
    Section section{
        "Calls",
        {{"result", parts.name(), "Result"},
         {"instructions", total(collector::pt::kInstructions), "Instructions"},
         {"calls", total(collector::pt::kCalls), "Calls"},
         {"trace_bytes", survey.facts.bytes, "Trace", format_value(survey.facts.bytes, Style::bytes)},
         {"gap_count", survey.facts.gaps, survey.facts.gaps != 0 ? "Gaps" : ""},
         {"was_cut", survey.facts.was_cut}}};
    if (!survey.profile.series.empty()) add_filter_fact(survey.profile, section.facts);
    section.notes = survey.profile.warnings;
    append(section.notes, survey.warnings);
    return section;
}

Section functions_section(const CallSurvey& survey, uint64_t most) {
    Table table{.columns = {{"calls", "Calls", Style::count},
                            {"instructions", "Instructions", Style::count, "-"},
                            {"total_instructions", "With callees", Style::count, "-"},
                            {"seconds", "", Style::seconds},
                            {"longest_seconds", "", Style::seconds},
                            {"", survey.facts.is_timed ? "Time" : "", Style::count, "-"}}};
    add_key_columns(survey.profile.query, Layout::flat, table.columns);
    const Series* of_instructions = survey.series(collector::pt::kInstructions);
    const Series* of_calls = survey.series(collector::pt::kCalls);
    if (of_instructions == nullptr || of_calls == nullptr) return {.table = std::move(table)};

    const std::vector<FrameTotal> instructions = frame_totals(survey.profile, *of_instructions);
    const std::vector<FrameTotal> calls = frame_totals(survey.profile, *of_calls);
    std::vector<size_t> order;
    for (size_t index = 0; index < calls.size(); ++index) {
        if (calls[index].self.weight != 0 || instructions[index].self.weight != 0) order.push_back(index);
    }
    std::ranges::stable_sort(order, std::greater{}, [&](size_t index) {
        return std::pair(instructions[index].self.weight, calls[index].self.weight);
    });
    for (const size_t index : std::span(order).first(std::min<uint64_t>(order.size(), most))) {
        const auto& [group, frame, self, total] = instructions[index];
        const auto found = survey.times.find(frame);
        const CallTimes times = found != survey.times.end() ? found->second : CallTimes{};
        // A sum of only the longer calls would pass for the whole.
        const bool has_total =
            times.calls != 0 && (survey.facts.calls_left_out == 0 || times.calls == calls[index].self.weight);
        std::vector<Value>& cells = table.rows.emplace_back().cells;
        cells = {calls[index].self.weight,
                 self.weight != 0 ? Value(self.weight) : Value(),
                 self.weight != 0 ? Value(total.weight) : Value(),
                 has_total ? Value(to_seconds(times.total)) : Value(),
                 times.calls != 0 ? Value(to_seconds(times.longest)) : Value(),
                 has_total ? Value(format_call_time(times.total)) : Value()};
        add_key_cells(survey.profile, Layout::flat, group, frame, cells);
    }
    Section section{.table = std::move(table)};
    if (order.size() > most) {
        section.notes.push_back(fmt::format("{} left out. Use --limit 0 for all.",
                                            counted(order.size() - most, "more function")));
    }
    if (survey.facts.calls_left_out != 0) {
        section.notes.push_back(
            fmt::format("The {} that took least time are counted, but are not timed or on the timeline.",
                        counted(survey.facts.calls_left_out, "call")));
    }
    if (!survey.facts.is_timed)
        section.notes.emplace_back("The trace has no time stamps, so calls have no times, and no timeline.");
    return section;
}

Section longest_calls_section(const CallSurvey& survey) {
    Table table{.key = "longest",
                .columns = {{"start_seconds", "", Style::seconds},
                            {"", "Start", Style::count},
                            {"seconds", "", Style::seconds},
                            {"", "Time", Style::count},
                            {"instructions", "Instructions", Style::count, "-"},
                            {"is_cut"},
                            {"pid", "", Style::count},
                            {"tid", "", Style::count},
                            {"function", "Function", Style::symbol}}};
    bool has_cut = false;
    for (const auto& [row, frame, pid, tid] : survey.longest) {
        has_cut |= row.is_cut;
        table.rows.push_back({{to_seconds(row.start), fmt::format("{:.6f} s", to_seconds(row.start)),
                               to_seconds(row.length), format_call_time(row.length) + (row.is_cut ? "+" : ""),
                               row.instructions != 0 ? Value(row.instructions) : Value(), row.is_cut,
                               uint64_t{pid}, uint64_t{tid}, frame_label(survey.profile, frame)}});
    }
    Section section{.title = survey.longest.empty() ? "" : "Longest calls", .table = std::move(table)};
    if (has_cut) section.notes.emplace_back("+ was longer still: its return is not in the trace.");
    return section;
}

// For programs. The notes tell people of them, and the timeline shows them.
Section gaps_section(const CallSurvey& survey) {
    Table table{.key = "gaps", .columns = {{"start_seconds"}, {"seconds"}, {"pid"}, {"tid"}, {"cause"}}};
    for (size_t index = 0; index < survey.gaps.size(); ++index) {
        const auto& [row, frame, pid, tid] = survey.gaps[index];
        table.rows.push_back({{to_seconds(row.start), to_seconds(row.length), uint64_t{pid}, uint64_t{tid},
                               std::string(gap_name(survey.gap_causes[index]))}});
    }
    return {.table = std::move(table)};
}

bool is_traced(const result::Part& part) {
    return part.feature_chunks.contains(result::Schema<TraceFacts>::kChunkKind);
}

}  // namespace

bool has_processor_trace(const Parts& parts) {
    bool found = false;
    parts.for_each([&found](const result::Part& part) { found |= is_traced(part); });
    return found;
}

Report calls_report(const Parts& parts, const Request& request) {
    if (!has_processor_trace(parts)) {
        throw Error(
            fmt::format("{} has no processor trace. Run 'collect processor-trace' on a machine with Intel "
                        "PT, or count the "
                        "calls of the hot functions with 'collect roofline'.",
                        parts.name()));
    }
    if (!request.query.keys.empty()) {
        throw Error(
            "'report calls' is by function. For other groupings, run: sepia report hotspots --event "
            "traced-calls "
            "--group-by KEY");
    }
    const bool is_text = request.format == Format::text;
    const CallSurvey survey =
        survey_calls(parts, request.query, is_text ? kLongestCallsInText : kLongestCallsInData);
    Report report{
        "calls",
        {calls_overview(parts, survey), functions_section(survey, request.row_limit(kFunctionsInText))}};
    if (!is_text || !survey.longest.empty()) report.sections.push_back(longest_calls_section(survey));
    if (!is_text) report.sections.push_back(gaps_section(survey));
    return report;
}

void draw_calls(const Parts& parts, const Query& /*query*/, Drawing& drawing) {
    parts.for_each([&](const result::Part& part) {
        if (!is_traced(part)) return;
        const Nanoseconds origin = parts.since_origin(part.run.start_realtime);
        std::map<result::ThreadId, RowId> rows;
        const auto row_of = [&](result::ThreadId thread) {
            const auto [row, is_new] = rows.try_emplace(thread);
            if (is_new) row->second = drawing.row(owner_of(part, thread), "Calls");
            return row->second;
        };
        for (const TraceFacts& facts : result::read_rows<TraceFacts>(part))
            drawing.skip_spans(facts.calls_left_out);
        for (const TracedCall& call : result::read_rows<TracedCall>(part)) {
            const Nanoseconds start = origin + call.start;
            if (!drawing.wants_span(row_of(call.thread), start, start + call.length)) continue;
            drawing.add_span(
                row_of(call.thread), start, start + call.length,
                drawing.name(part.functions[part.locations[call.entry].function].name, Hue::by_name),
                counted(call.instructions, "instruction") +
                    (call.is_cut ? "\nIts return is not in the trace." : ""));
        }
        for (const TraceGap& gap : result::read_rows<TraceGap>(part)) {
            drawing.add_span(row_of(gap.thread), origin + gap.start, origin + gap.start + gap.length,
                             drawing.name("[gap in the trace]", Hue::other), gap_name(gap.cause));
        }
    });
}

}  // namespace sepia::features
