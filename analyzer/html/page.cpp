#include "analyzer/html/page.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/html/lanes.h"
#include "analyzer/html/page_code.h"
#include "analyzer/html/page_uarch.h"
#include "analyzer/html/sheets.h"
#include "analyzer/query/event_choice.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/weight_words.h"
#include "analyzer/reports/ranks.h"
#include "analyzer/reports/run_figures.h"
#include "analyzer/reports/summary.h"
#include "analyzer/reports/threading.h"

namespace sepia::analyzer {
namespace {

constexpr std::string_view kPage =
#include "page.html.inc"
    ;

constexpr uint64_t kRowsOfSheets = 100;

// What the page offers to weigh by: one or more series, added up.
struct Choice {
    std::string label;
    std::vector<uint32_t> series;
    std::string name;  // As --event or --weight has it.
};

std::vector<Choice> choices_of(const Profile& profile) {
    std::vector<Choice> choices;
    const auto offer = [&choices](const std::string& label, uint32_t series, const std::string& name) {
        const auto same = std::find_if(choices.begin(), choices.end(),
                                       [&label](const Choice& other) { return other.label == label; });
        (same == choices.end() ? choices.emplace_back(Choice{label, {}, name}) : *same)
            .series.push_back(series);
    };
    const auto has_waits = std::any_of(profile.series.begin(), profile.series.end(),
                                       [](const Series& series) { return is_wait(series.event); });
    for (uint32_t id = 0; id < profile.series.size(); ++id) {
        const Series& series = profile.series[id];
        if (!is_sampled(series.event) && series.unfiltered.samples == 0) continue;
        const bool is_time = series.unit == Unit::nanoseconds;
        offer(weight_noun(series), id,
              series.event.state == result::ThreadState::blocked ? "wait"
              : is_time                                          ? series.event.name
                                                                 : series.label);
        if (has_waits && is_time) offer("wall time", id, "wall");
    }
    return choices;
}

size_t first_choice(const Parts& parts, const Query& asked, const std::vector<Choice>& choices) {
    if (asked.event.empty() && !asked.weighs_waits()) return 0;
    const Series series = run_query(parts, {.event = asked.event, .weight = asked.weight}).series.front();
    const auto is_it = [&series](const Choice& choice) {
        return choice.name == series.label || choice.label == weight_noun(series);
    };
    return (std::find_if(choices.begin(), choices.end(), is_it) - choices.begin()) %
           std::max<size_t>(choices.size(), 1);
}

void write_tree(const Profile& profile, Payload& payload) {
    payload.add_member("modules", json_array(profile.modules, [](const ProfileModule& module) {
                           return fmt::format(R"({{"name":{},"isKernel":{},"isScript":{}}})",
                                              json_name(module.label),
                                              module.row.kind == result::ModuleKind::kernel,
                                              module.row.kind == result::ModuleKind::script);
                       }));
    payload.add_member("names", json_array(profile.frames, [&profile](const Frame& frame) {
                           return json_name(frame.kind == FrameKind::group
                                                ? "all"
                                                : frame_label(profile, &frame - profile.frames.data()));
                       }));
    payload.add_column("frameModule", profile.frames, [](const Frame& frame) { return frame.module + 1; });
    payload.add_column("nodeFrame", profile.nodes, [](const Node& node) { return node.frame; });
    payload.add_column("nodeParentBack", profile.nodes, [&profile](const Node& node) {
        return node.parent == kNone ? 0 : &node - profile.nodes.data() - node.parent;
    });
}

// The page's stack is a node of the call tree, with what the listings need to know beyond that.
struct PageStack {
    NodeId node = 0;
    uint32_t path = 0;
    uint32_t site = 0;
};

void write_samples(const Parts& parts, const Query& asked, const PageOptions& own, uint64_t microseconds,
                   Payload& payload) {
    const Query query{.every_event = true,
                      .weight = asked.weight == Weight::samples ? Weight::samples : Weight::cpu,
                      .keys = {Key::function},
                      .filters = asked.filters,
                      .time = asked.time,
                      .inlined = asked.inlined};
    PageCode code(parts, run_query(parts, query), own.search, own.omits_source);
    Lanes lanes;
    Cells cells(microseconds);
    std::vector<PageStack> stacks;
    IdsByPair places;
    IdsByPair stack_ids;
    const result::Part* current = nullptr;
    const auto add = [&](const WalkedSample& sample) {
        const PageStack stack{sample.node, code.path_of(sample.row.callers), code.site_of(sample.row.leaf)};
        const uint32_t place =
            places.find_or_make(pair_key(stack.path, stack.site), [count = places.size()] { return count; });
        const uint32_t id = stack_ids.find_or_make(pair_key(stack.node, place), [&] {
            stacks.push_back(stack);
            return stacks.size() - 1;
        });
        const Cell cell{0, lanes.add(sample), sample.series, id, sample.weight};
        if (is_wait(current->events[sample.row.event]) && query.weight != Weight::samples)
            return cells.spread(sample.row.microseconds, cell);
        cells.add(sample.row.microseconds, cell);
    };
    const auto begin = [&](const result::Part& part) {
        current = &part;
        code.begin_part(part);
        lanes.begin_part(part);
    };
    const Profile profile = walk_samples(parts, query, {begin, add});
    cells.renumber_threads(lanes.assign());

    std::vector<uint64_t> scales;
    scales.reserve(profile.series.size());
    for (const Series& series : profile.series)
        scales.push_back(series.unit == Unit::nanoseconds ? kMicrosecond : 1);
    const std::vector<Choice> choices = choices_of(profile);
    payload.add_member("choices", json_array(choices, [&](const Choice& choice) {
                           const Series& series = profile.series[choice.series.front()];
                           return fmt::format(
                               R"({{"label":{},"isTime":{},"series":{},"skid":{}}})", json_name(choice.label),
                               series.unit == Unit::nanoseconds, json_array(choice.series, json_id),
                               json_name(is_wait(series.event) ? "" : skid_warning(series.event)));
                       }));
    payload.add_member("firstChoice", std::to_string(first_choice(parts, asked, choices)));
    write_tree(profile, payload);
    payload.add_column("stackNode", stacks, [](const PageStack& stack) { return stack.node; });
    payload.add_column("stackPath", stacks, [](const PageStack& stack) { return stack.path; });
    payload.add_column("stackSite", stacks, [](const PageStack& stack) { return stack.site; });
    cells.write(scales, payload);
    lanes.write(parts, query, cells, payload);
    code.write(profile, payload);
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
    perfmon.declare(options);
}

std::string html_page(const Parts& parts, const Request& request, const std::vector<ReportEntry>& /*reports*/,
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

    const RunFigures figures = measure_run(parts);
    const uint64_t microseconds = figures.run.elapsed / kMicrosecond;
    Payload payload;
    payload.add_member("title", json_name(figures.run.command.empty() ? parts.name() : figures.run.command));
    payload.add_member("filter", json_name(selection_terms(request.query)));
    payload.add_member("uarch", uarch_json(parts, sheets, own.perfmon, microseconds, summary));
    sheets.limit = request.limit.value_or(kRowsOfSheets);
    const Report threading = figures.waits ? threading_report(parts, sheets) : Report();
    copy_advice(threading, summary);
    payload.add_member("threading", figures.waits ? sheet_json(threading) : "null");
    payload.add_member("summary", sheet_json(summary));
    payload.add_member("ranks",
                       parts.has_ranks() ? sheet_json(ranks_report(parts, sheets, own.ordering)) : "null");
    write_samples(parts, request.query, own, microseconds, payload);

    // The later slot is filled first, so that no filling is taken for a slot.
    std::string page(kPage);
    for (const auto& [slot, filling] :
         {std::pair("{{payload}}", payload.encode()), std::pair("{{summary}}", fallback)})
        page.replace(page.find(slot), std::string_view(slot).size(), filling);
    return page;
}

}  // namespace sepia::analyzer
