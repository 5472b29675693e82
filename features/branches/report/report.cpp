#include "features/branches/report/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/branch_records/stored_records.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/source_columns.h"
#include "analyzer/render/weight_words.h"
#include "common/os/error.h"
#include "common/text/shell.h"
#include "common/text/split.h"
#include "features/branches/report/tables.h"

namespace sepia::analyzer::branch_records {
namespace {

constexpr uint64_t kBranchesInText = 10;
constexpr uint64_t kOtherRowsInText = 6;
// The functions whose loops are traced, for which the binary may have to be read.
constexpr size_t kFunctionsInText = 12;
constexpr size_t kFunctionsInData = 200;
constexpr double kPercentWorthANote = 5;

void check_request(const Parts& parts, const Request& request) {
    if (!request.query.keys.empty())
        throw Error("'report branches' has its own tables, and takes no --group-by. Use --filter to select.");
    bool was_asked = false;
    parts.for_each([&was_asked](const result::Part& part) { was_asked |= part.run.analysis == "branches"; });
    if (was_asked || has_records(parts)) return;
    throw Error(fmt::format(
        "{} has no branch records. Run 'sepia collect branches', or import a recording of 'perf record -b'. "
        "'sepia report asm', 'sepia export bolt' and 'sepia export autofdo' work without them.",
        parts.name()));
}

Section overview(const Parts& parts, const Query& query, const Sums& sums, const Sites& sites) {
    const std::vector<std::string> events(sums.events.begin(), sums.events.end());
    const bool knows_outcomes = sites.predictions.known != 0;
    Section section{
        "Branches",
        {{"result", parts.name(), "Result"},
         {"events", events},
         {"samples", sums.samples},
         {"records", sites.count, "Records",
          fmt::format("{} of taken branches, in {}{}", format_count(sites.count),
                      counted(sums.samples, "sample"),
                      events.empty() ? "" : " of " + text::join(events, ", "))},
         {"mispredicted", knows_outcomes ? Value(sites.predictions.wrong) : Value(),
          knows_outcomes ? "Mispredicted" : "",
          fmt::format("{} ({})", format_count(sites.predictions.wrong),
                      format_percent(percent_of(sites.predictions.wrong, sites.predictions.known)))},
         {"hidden_records", sums.hidden}}};
    if (const std::string terms = selection_terms(query); !terms.empty())
        section.facts.push_back({.label = "Filter", .text = terms});
    const auto is_chosen = [&query](const std::string& event) {
        return query.event == event || query.event.ends_with("/" + event);
    };
    if (!query.event.empty() && std::ranges::none_of(events, is_chosen))
        section.notes.push_back(warning(
            fmt::format("No event '{}' has branch records, so those of all events are shown.", query.event)));
    for (const auto& [path, reason] : parts.left_out()) section.notes.push_back(warning(reason));
    return section;
}

Section legend(const Parts& parts, const Sums& sums, const Sites& sites) {
    Section section;
    if (sites.count == 0) {
        section.notes.push_back(warning(sums.events.empty()
                                            ? "No sample has branch records. Collect for longer."
                                            : "No branch record passes the filters."));
        return section;
    }
    section.notes.emplace_back(
        "Counts are of records, which are a sample of the branches. The CPU records only branches that it "
        "takes, so Missed is a share of those.");
    const auto counts_branches = [](const std::string& event) {
        return event.find("br") != std::string::npos && event.find("mis") == std::string::npos;
    };
    if (!std::ranges::all_of(sums.events, counts_branches)) {
        section.notes.emplace_back(
            fmt::format("Samples are spaced by {}, so code that has more of those has more records. Shares "
                        "and trips lean that way too.",
                        text::join(std::vector(sums.events.begin(), sums.events.end()), " and ")));
    }
    const auto note_share = [&](uint64_t records, uint64_t whole, std::string_view what) {
        if (percent_of(records, whole) >= kPercentWorthANote)
            section.notes.emplace_back(
                fmt::format("{} of the records {}", format_percent(percent_of(records, whole)), what));
    };
    uint64_t all = sums.hidden;
    for (const Branch& branch : sums.branches) all += branch.count;
    note_share(sums.hidden, all, "lead into or out of code that may not be shown, and are left out.");
    note_share(sums.after_gaps, all,
               "follow a gap, as when a filter keeps some kinds of branch. Paths, loops and the share taken "
               "need all: record with 'perf record -j any'.");
    note_share(
        sums.disjoint, all,
        "cannot follow from the one before them, and so are in no block. A signal or a switch of tasks "
        "came between, or the CPU lost some.");
    note_share(
        sites.without_code, sites.count,
        "are in code that is not at hand, so they have no kind, loops or targets. Name the directory of "
        "the programs with --search-dir, also when importing.");
    const Place& hottest = sums.places[sites.all.front().place];
    if (sites.all.front().kind != SiteKind::unknown) {
        section.facts.push_back(
            {.label = "Next",
             .text = fmt::format("sepia report asm -r {} --function {}", text::shell_word(parts.name()),
                                 text::shell_word(hottest.function))});
    }
    return section;
}

}  // namespace

Report branches_report(const Parts& parts, const Request& request, const FileSearch& search) {
    check_request(parts, request);
    const Sums sums = add_up(parts, request.query);
    const Sites sites = find_sites(sums, search.directories);
    const bool is_text = request.format == Format::text;
    const bool is_abridged = request.is_abridged_text();

    Report report{"branches", {overview(parts, request.query, sums, sites)}};
    const auto add = [&](const char* title, Table table, uint64_t rows_in_text) {
        if (is_text && table.rows.empty()) return;
        const uint64_t all = table.rows.size();
        table.rows.resize(std::min(all, request.row_limit(rows_in_text)));
        const bool is_cut = is_text && table.rows.size() < all;
        report.sections.push_back(
            {.title =
                 is_cut ? fmt::format("{} ({} of {})", title, table.rows.size(), format_count(all)) : title,
             .table = std::move(table)});
    };
    add("Most taken", branch_table(sums, sites), kBranchesInText);
    if (request.format != Format::csv) {
        add("Most mispredicted lines", line_table(sums, sites, is_text), kOtherRowsInText);
        add("Targets of indirect calls and jumps", target_table(sums, sites, is_abridged), kBranchesInText);
        add("Loops",
            loop_table(parts, sums, {false, true, search.directories, search.path_prefixes},
                       is_abridged ? kFunctionsInText : kFunctionsInData),
            kOtherRowsInText);
        add("Hot paths", path_table(sums), kOtherRowsInText);
        add("Blocks, by cycles", block_table(sums, is_text), kOtherRowsInText);
    }
    report.sections.push_back(legend(parts, sums, sites));
    return with_source_files(std::move(report));
}

}  // namespace sepia::analyzer::branch_records
