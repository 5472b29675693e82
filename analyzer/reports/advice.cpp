#include "analyzer/reports/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/query/profile.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/source_columns.h"
#include "analyzer/render/weight_words.h"
#include "common/os/files.h"
#include "common/text/shell.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kTopFindings = 3;
constexpr uint64_t kFindingsInText = 10;
// Each finder reads all parts again.
constexpr uint64_t kMostPartsForSummary = 32;

struct Gathered {
    std::vector<Finding> findings;  // The costliest first.
    Notes notes;
};

Query selection_of(const Query& query) {
    return {.filters = query.filters, .time = query.time, .inlined = query.inlined};
}

Gathered gather_findings(const Parts& parts, const Query& query, std::span<const ReportEntry> reports) {
    std::string analysis;
    size_t part_count = 0;
    std::set<std::string, std::less<>> tables;
    parts.for_each([&](const result::Part& part) {
        analysis = part.run.analysis;
        ++part_count;
        for (const auto& [kind, chunks] : part.feature_chunks) tables.insert(kind);
    });
    Gathered all;
    for (const ReportEntry& entry : reports) {
        // To find that it has no data, it would have to read every part. A table of its name is data.
        const bool is_for_another = part_count > 1 && entry.follows != nullptr && entry.follows != analysis &&
                                    !tables.contains(entry.name);
        if (entry.findings == nullptr || is_for_another) continue;
        try {
            for (Finding& finding : entry.findings(parts, selection_of(query)))
                all.findings.push_back(std::move(finding));
        } catch (const Error& error) {
            all.notes.push_back(
                warning(fmt::format("What 'report {}' finds is missing: {}", entry.name, error.what())));
        }
    }
    // Two reports may see one flaw. The one that knows its place says it better.
    std::set<std::string> placed;
    for (const Finding& finding : all.findings) {
        if (!finding.function.empty()) placed.insert(finding.kind);
    }
    std::erase_if(all.findings, [&placed](const Finding& finding) {
        return finding.function.empty() && placed.contains(finding.kind);
    });
    std::ranges::stable_sort(all.findings, std::greater{}, &Finding::seconds);
    return all;
}

std::string short_line(const Finding& finding) {
    return finding.source_line.empty() ? "" : os::base_name(finding.source_line);
}

Table findings_table(std::span<const Finding> findings, const char* key, bool has_titles) {
    Table table{key,
                {{"", "#", Style::count},
                 {"seconds", "At stake", Style::seconds, "-"},
                 {"kind", "Kind"},
                 {"function", "Function", Style::symbol},
                 {"", "Line", Style::path},
                 {"source_line"},
                 {"finding"},
                 {"action"}}};
    for (const Finding& finding : findings) {
        table.rows.push_back({{uint64_t{table.rows.size() + 1}, value_or_null(finding.seconds), finding.kind,
                               text_or_null(finding.function), short_line(finding),
                               text_or_null(finding.source_line), finding.evidence, finding.action}});
    }
    for (Column& column : table.columns) {
        if (!has_titles || findings.empty()) column.title.clear();
    }
    return with_source_files(std::move(table));
}

Section finding_section(const Finding& finding, const std::string& heading, const std::string& line) {
    constexpr size_t kLongestName = 120;
    Section section{.title = heading + finding.kind};
    if (finding.seconds) section.title += ", " + format_seconds(*finding.seconds) + " at stake";
    std::string place = finding.function;
    if (place.size() > kLongestName) place = place.substr(0, place.find_first_of("<(", 1));
    if (!line.empty()) place += (place.empty() ? "" : " at ") + line;
    if (!place.empty()) section.facts.push_back({.label = "Where", .text = place});
    section.facts.push_back({.label = "Why", .text = finding.evidence});
    section.facts.push_back({.label = "Try", .text = finding.action});
    return section;
}

Report advice_report(const Parts& parts, const Request& request, std::span<const ReportEntry> reports) {
    if (!request.query.keys.empty())
        throw Error("'report advice' has one list, and takes no --group-by. Use --filter to select samples.");
    Section list{"Advice", {{"result", parts.name(), "Result"}}};
    if (const std::string terms = selection_terms(request.query); !terms.empty())
        list.facts.push_back({.label = "Filter", .text = terms});
    // It refuses an unknown key, and warns of a filter that matches nothing and of parts that are missing.
    Query checked = selection_of(request.query);
    checked.every_event = true;
    const Profile profile = run_query(parts, checked);
    auto [findings, notes] = gather_findings(parts, request.query, reports);
    list.notes = profile.warnings;
    append(list.notes, notes);
    if (findings.empty()) {
        list.notes.emplace_back(
            "Nothing stands out: no flaw that Sepia knows took a large share of this run. That does not "
            "judge "
            "the algorithm; 'sepia report top-down' shows where the time went.");
    }
    if (const uint64_t limit = request.row_limit(kFindingsInText); findings.size() > limit) {
        list.notes.push_back(fmt::format("Left out: {}. --limit 0 shows all.",
                                         counted(findings.size() - limit, "more finding")));
        findings.resize(limit);
    }
    list.table = findings_table(findings, kMainTable, true);
    Report report{"advice", {std::move(list)}};
    for (size_t index = 0; index < findings.size(); ++index) {
        const Finding& finding = findings[index];
        report.sections.push_back(
            finding_section(finding, fmt::format("{}. ", index + 1), finding.source_line));
        if (index < kTopFindings) report.sections.back().role = Role::advice;
    }
    return report;
}

}  // namespace

bool advises(const Report& report, const std::string& action) {
    return std::ranges::any_of(report.sections, [&action](const Section& section) {
        return section.role == Role::advice && std::ranges::count(section.facts, action, &Fact::text) != 0;
    });
}

void add_top_advice(const Parts& parts, const Query& query, std::span<const ReportEntry> reports,
                    Report& summary) {
    const std::vector<Fact>& overview = summary.sections.front().facts;
    const auto part_count = std::ranges::find(overview, "parts", &Fact::key);
    const bool is_large =
        part_count != overview.end() && std::get<uint64_t>(part_count->value) > kMostPartsForSummary;
    std::vector<Finding> findings;
    if (!is_large) findings = gather_findings(parts, query, reports).findings;
    const bool has_more = is_large || findings.size() > kTopFindings;
    findings.resize(std::min(findings.size(), kTopFindings));

    std::vector<Section> sections;
    if (is_large) {
        sections.push_back({.facts = {{.key = "advice"}}});
    } else {
        sections.push_back({.table = findings_table(findings, "advice", false)});
    }
    for (const Finding& finding : findings) {
        if (advises(summary, finding.action)) continue;
        sections.push_back(finding_section(finding, "Advice: ", short_line(finding)));
        sections.back().role = Role::advice;
    }
    const auto next = std::ranges::find(summary.sections, Role::next_commands, &Section::role);
    if (has_more && next != summary.sections.end()) {
        next->facts.insert(
            next->facts.begin(),
            {.label = "All advice", .text = "sepia report advice -r " + text::shell_word(parts.name())});
    }
    summary.sections.insert(next, sections.begin(), sections.end());
}

std::vector<ReportEntry> connect_advice(std::vector<ReportEntry> reports) {
    const auto all = std::make_shared<const std::vector<ReportEntry>>(reports);
    const auto bind_advice = [all](Options&) -> ReportMaker::Function {
        return
            [all](const Parts& parts, const Request& request) { return advice_report(parts, request, *all); };
    };
    for (ReportEntry& entry : reports) {
        if (std::string_view(entry.name) == "advice") entry.make = ReportMaker(bind_advice);
        if (std::string_view(entry.name) != "summary") continue;
        entry.make = ReportMaker([all, plain = entry.make](Options& options) -> ReportMaker::Function {
            return [all, make = plain.bind(options)](const Parts& parts, const Request& request) {
                Report summary = make(parts, request);
                if (request.format != Format::csv) add_top_advice(parts, request.query, *all, summary);
                return summary;
            };
        });
    }
    return reports;
}

}  // namespace sepia::analyzer
