#include "analyzer/html/page.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/html/choices.h"
#include "analyzer/html/page_counters.h"
#include "analyzer/html/page_drawing.h"
#include "analyzer/html/page_samples.h"
#include "analyzer/html/page_spans.h"
#include "analyzer/html/page_stacks.h"
#include "analyzer/html/page_uarch.h"
#include "analyzer/html/sheets.h"
#include "analyzer/query/device_time.h"
#include "analyzer/query/event_choice.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "analyzer/reports/run_figures.h"
#include "analyzer/reports/summary.h"
#include "analyzer/reports/views.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr std::string_view kPage =
#include "page.html.inc"
    ;

constexpr uint64_t kRowsOfSheets = 100;
constexpr uint64_t kSamplesForEachSpan = 5;
// Each costs a pass over the result.
constexpr size_t kMostWeightsOfView = 6;

using Sentences = std::vector<std::string>;

std::string why_empty_json(const Profile& profile) {
    const auto has_samples = [](const Series& series) { return series.unfiltered.samples != 0; };
    if (std::ranges::none_of(profile.series, has_samples))
        return R"(["This result has no samples, so there is no profile to show."])";
    Notes notes = profile.warnings;
    notes.insert(notes.begin(), {fmt::format("The filters ({}) leave none of this result's samples.",
                                             selection_terms(profile.query))});
    return json_array(notes, [](const Note& note) { return json_name(note.text); });
}

// Writes the samples, with the spans, threads and code that go with them. `extent` grows to hold them all.
Profile write_samples(const Parts& parts, Query query, const std::vector<ReportEntry>& reports,
                      const PageOptions& own, TimeRange& extent, Sentences& limits, Payload& payload) {
    const Query asked = query;
    if (query.event != kDeviceTime) query.event.clear();  // That one exists only where it is asked for.
    query.every_event = true;
    query.weight = Weight::cpu;
    query.keys = {Key::function};
    PageCode code(parts, run_query(parts, query), own.search, own.omits_source);
    PageStacks stacks(code);
    Lanes lanes;
    PageSamples samples(own.most_samples, extent.to - extent.from);
    PageSpans spans(own.most_samples / kSamplesForEachSpan);
    const result::Part* current = nullptr;
    SampleWalk walk;
    walk.begin_part = [&](const result::Part& part) {
        current = &part;
        code.begin_part(part);
        stacks.begin_part(part);
        lanes.begin_part(part);
    };
    walk.sample = [&](const WalkedSample& sample) {
        const bool waits = is_wait(current->events[sample.row.event]);
        samples.add({sample.row.microseconds, sample.weight, sample.row.count(),
                     lanes.add(sample.row.thread, waits ? 0 : 1), sample.series, stacks.id_of(sample),
                     waits});
    };
    walk.end_part = [&](const result::Part& part) { spans.add(parts, part, query, lanes); };
    Profile profile = walk_samples(parts, query, walk);
    const Drawing drawing =
        drawing_of(reports, parts, asked, own.most_samples / kSamplesForEachSpan, lanes.keys());
    const PageDrawing drawn(drawing, lanes);
    const std::vector<uint32_t> numbers = lanes.assign();
    samples.finish(numbers);
    spans.finish(lanes, numbers);
    extent.to = std::max(extent.to, std::min(std::max(samples.end() + 1, drawn.end()), query.time.to));

    limits = spans.limits();
    std::ranges::copy(drawing.limits(), std::back_inserter(limits));
    if (samples.step() != 0) {
        limits.insert(limits.begin(),
                      fmt::format("A page keeps {} single samples, and this result has more, so they are "
                                  "added up in steps of {:g} ms.",
                                  format_count(own.most_samples), static_cast<double>(samples.step()) / 1e3));
    }
    if (!limits.empty())
        limits.emplace_back(
            "To see each one, make a page of less with --time-filter, or raise --page-samples.");
    if (lanes.threads() > Lanes::kMostOwn)
        limits.push_back(
            fmt::format("The {} busiest threads have rows of their own.", format_count(Lanes::kMostOwn)));
    payload.add_member("whyEmpty", samples.empty() ? why_empty_json(profile) : "[]");
    stacks.write(profile, payload);
    samples.write(profile, payload);
    drawn.write(numbers, spans.labels(), payload);
    spans.write(payload);
    lanes.write(payload);
    code.write(profile, payload);
    return profile;
}

// Its advice joins the summary.
std::string view_json(const ReportEntry& entry, const Parts& parts, Request request,
                      const PageChoices& choices, Report& summary) {
    const Report asked = make_view(entry, parts, request);
    copy_advice(asked, summary);
    const bool follows_weight = entry.browsing.follows_weight && !choices.all.empty();
    std::vector<std::string> sheets(follows_weight ? choices.all.size() : 1, "null");
    sheets[follows_weight ? choices.first : 0] = sheet_json(asked);
    for (size_t index = 0; follows_weight && index < std::min(sheets.size(), kMostWeightsOfView); ++index) {
        if (index == choices.first) continue;
        request.query.event = choices.all[index].event;
        request.query.weight = choices.all[index].weight;
        request.query.is_weight_given = request.query.weight != Weight::cpu;
        sheets[index] = sheet_json(make_view(entry, parts, request));
    }
    return fmt::format(R"({{"name":{},"title":{},"followsWeight":{},"sheets":{}}})", json_name(entry.name),
                       json_name(entry.browsing.title), follows_weight, json_array(sheets, std::identity()));
}

// What the page is narrowed to; empty for the whole run.
std::string scope_terms(const Parts& parts, const Query& query) {
    std::string terms = selection_terms(query);
    if (!parts.range().is_everything())
        terms += (terms.empty() ? "" : ", ") + std::string("a range of clock time");
    return terms;
}

// For a reader without JavaScript.
std::string plain_summary(const Report& summary) {
    Output text;
    render(summary, Format::text, text);
    return markup_text(text.text());
}

}  // namespace

void PageOptions::declare(Options& options) {
    ordering.declare(options);
    search.declare(options);
    options.flag("no-source", "For html: leave the text of source lines out of the page.", omits_source);
    options.number(
        "page-samples", "N",
        "For html: keep up to N single samples; beyond that, add them up in steps of time. Default: 1500000.",
        most_samples);
    perfmon.declare(options);
}

std::string html_page(const Parts& parts, const Request& request, const std::vector<ReportEntry>& reports,
                      const PageOptions& own) {
    if (!request.query.keys.empty())
        throw Error(
            "'report html' has its own views, and takes no --group-by. Use --filter to select samples.");
    Request sheets = request;
    sheets.format = Format::text;
    Report summary = summary_report(parts, sheets, own.ordering);
    const std::string fallback = plain_summary(summary);
    // The page has its own table of the hottest, which follows the selection.
    std::erase_if(summary.sections, [](const Section& section) {
        return section.role == Role::hottest || section.role == Role::next_commands;
    });

    const result::Run run = measure_run(parts).run;
    const TimeRange& time = request.query.time;
    TimeRange extent{time.from, std::clamp(run.elapsed / kMicrosecond, time.from + 1, time.to)};
    Payload payload;
    Sentences limits;
    const Profile profile = write_samples(parts, request.query, reports, own, extent, limits, payload);
    const PageChoices choices = choices_of(parts, profile, request.query);
    write_choices(choices, profile, payload);
    const std::vector<CounterTrack> counters = counter_tracks(reports, parts, request.query);
    write_counters(counters, extent, payload);
    if (counters.size() > kMostCounterTracks)
        limits.push_back(fmt::format("Of {} counter tracks, the first {} are shown.", counters.size(),
                                     kMostCounterTracks));

    payload.add_member("title", json_name(run.command.empty() ? parts.name() : run.command));
    payload.add_member("result", json_name(parts.name()));
    payload.add_member("filter", json_name(scope_terms(parts, request.query)));
    payload.add_member("start", std::to_string(extent.from));
    payload.add_member("end", std::to_string(extent.to));
    payload.add_member("limits", json_name(text::join(limits, " ")));
    payload.add_member("uarch", uarch_json(parts, sheets, own.perfmon, extent, summary));
    sheets.limit = request.limit.value_or(kRowsOfSheets);
    payload.add_member("views", json_array(views_of(reports, parts), [&](const ReportEntry* entry) {
                           return view_json(*entry, parts, sheets, choices, summary);
                       }));
    payload.add_member("summary", sheet_json(summary));

    // The later slot is filled first, so that no filling is taken for a slot.
    std::string page(kPage);
    for (const auto& [slot, filling] :
         {std::pair("{{payload}}", payload.encode()), std::pair("{{summary}}", fallback)})
        page.replace(page.find(slot), std::string_view(slot).size(), filling);
    return page;
}

}  // namespace sepia::analyzer
