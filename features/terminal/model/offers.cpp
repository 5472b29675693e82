#include "features/terminal/model/offers.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analyzer/query/event_choice.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "analyzer/reports/caveats.h"
#include "analyzer/reports/regions.h"
#include "analyzer/reports/views.h"
#include "common/result/heap.h"

namespace sepia::terminal {
namespace {

void add_weighings(const result::Part& part, std::vector<Weighing>& all) {
    const auto offer = [&all](const Weighing& weighing) {
        if (std::ranges::count(all, weighing.label, &Weighing::label) == 0) all.push_back(weighing);
    };
    for (const Weight weight : weights_of(part)) {
        const std::string name = weight_names()[static_cast<size_t>(weight)];
        const Query query{.weight = weight};
        if (query.weighs_waits()) offer({name + " time", "", weight});
        for (const result::Memory memory : {result::Memory::heap, result::Memory::mapped}) {
            if (query.weighs_bytes()) offer({name + " bytes, " + name_of(memory), name_of(memory), weight});
        }
        if (query.weighs_waits() || result::has_heap(part)) continue;
        for (const result::Event& event : part.events) {
            if (!is_sampled(event) || is_wait(event)) continue;
            // Only nanoseconds add up over the core types of a hybrid CPU.
            const bool is_apart =
                !event.measures_cpu_time && std::ranges::any_of(part.events, [&](auto& other) {
                    return other.name == event.name && other.core_type != event.core_type;
                });
            const std::string typed = is_apart ? event.core_type + "/" + event.name : event.name;
            offer({weight == Weight::samples ? "samples of " + typed
                   : event.measures_cpu_time ? "CPU time, by " + typed
                                             : typed,
                   typed, weight});
        }
    }
}

Filter filter_on(Key key, uint32_t number) {
    return {key, std::to_string(number)};
}

}  // namespace

Offers offers_of(const Parts& parts, std::span<const ReportEntry> reports) {
    Offers offers;
    std::string analysis;
    parts.for_each([&](const result::Part& part) {
        if (offers.command.empty()) offers.command = part.run.command;
        analysis = part.run.analysis;
        add_weighings(part, offers.weighings);
    });
    offers.reports.push_back(reports.front());
    offers.reports.front().browsing = {.title = "Summary", .follows_weight = true};
    for (const ReportEntry* entry : views_of(reports, parts)) offers.reports.push_back(*entry);
    // The page has views of its own for these.
    for (const ReportEntry& entry : reports) {
        if (entry.browsing.title == nullptr && entry.follows != nullptr && entry.follows == analysis)
            offers.reports.emplace_back(entry).browsing.title = entry.name;
    }
    return offers;
}

std::vector<WeighedRunner> runners_of(const Opened& opened) {
    Query query = opened.query;
    query.keys = {Key::rank, Key::process, Key::thread};
    const Profile profile = run_query(*opened.parts, query);
    const Series& series = profile.series.front();

    struct Sum {
        Runner runner;
        uint64_t weight = 0;
    };
    std::map<std::string, Sum> ranks, processes, threads;
    for (NodeId node = 0; node < profile.nodes.size(); ++node) {
        const Group& group = profile.groups[profile.frames[profile.nodes[node].frame].group];
        // Ranks on different hosts may have the same ids.
        const auto add = [&](std::map<std::string, Sum>& sums, const std::string& label,
                             std::vector<Filter> own) {
            const std::string rank = group.rank ? fmt::format("rank {}", *group.rank) : "";
            if (group.rank) own.push_back(filter_on(Key::rank, *group.rank));
            Sum& sum = sums[rank + " " + filter_text(own.front())];
            sum.runner = {label.empty() || rank.empty() ? label + rank : fmt::format("{}, {}", label, rank),
                          std::move(own)};
            sum.weight += series.self[node].weight;
        };
        if (group.rank) add(ranks, "", {});
        add(processes, fmt::format("process {} ({})", group.process, group.pid),
            {filter_on(Key::process, group.pid)});
        add(threads, fmt::format("thread {} ({})", group.thread, group.tid),
            {filter_on(Key::thread, group.tid)});
    }
    // A process is worth a row only where it is neither a whole rank nor a lone thread.
    if (processes.size() == std::max<size_t>(ranks.size(), 1) || processes.size() == threads.size())
        processes.clear();

    std::vector<Sum> rows{{{}, series.selected.weight}};
    for (const auto* sums : {&ranks, &processes, &threads}) {
        const auto first = std::ssize(rows);
        for (const auto& [key, sum] : *sums) rows.push_back(sum);
        std::ranges::stable_sort(rows.begin() + first, rows.end(), std::greater{}, &Sum::weight);
    }
    std::vector<WeighedRunner> runners;
    runners.reserve(rows.size());
    for (Sum& row : rows) {
        runners.push_back(
            {std::move(row.runner),
             fmt::format("{:>6} {:>12}", format_percent(percent_of(row.weight, series.selected.weight)),
                         format_weight(row.weight, series.unit))});
    }
    return runners;
}

Notes warnings_of(const Parts& parts) {
    const RunFigures figures = measure_run(parts);
    Notes notes;
    add_region_notes(figures, notes);
    append(notes, caveats(figures));
    return notes;
}

}  // namespace sepia::terminal
