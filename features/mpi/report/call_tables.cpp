// The tables of calls, of call sites, of who sends how much to whom, and of message sizes.
#include <algorithm>
#include <map>

#include "features/mpi/report/matrix_picture.h"
#include "features/mpi/report/sections.h"

namespace sepia::analyzer::mpi {
namespace {

constexpr uint64_t kCallsInText = 8;
constexpr uint64_t kSitesInText = 6;
constexpr uint64_t kPairsInText = 6;

using SiteRow = std::pair<const JobSite*, SiteSum>;

// The longest first. The columns of `table`, which `cells_of` fills, follow the figures.
Section sum_section(Section section, Table table, std::vector<SiteRow> rows, uint64_t for_text,
                    const Request& request, const auto& cells_of) {
    std::erase_if(rows, [](const SiteRow& row) {
        return (row.second.calls | row.second.time | row.second.bytes) == 0;
    });
    std::ranges::stable_sort(rows, std::greater(), [](const SiteRow& row) { return row.second.time; });
    if (rows.empty()) section.title.clear();
    rows.resize(rows_shown(rows.size(), for_text, request, section));
    table.columns.insert(table.columns.begin(), {{"seconds", "Time", Style::seconds},
                                                 {"calls", "Calls", Style::count},
                                                 {"bytes", "Bytes", Style::bytes},
                                                 {"call", "Call"}});
    for (const auto& [site, sum] : rows) {
        Row& row = table.rows.emplace_back(Row{{to_seconds(sum.time), sum.calls, sum.bytes, site->call}});
        for (Value& cell : cells_of(*site)) row.cells.push_back(std::move(cell));
    }
    section.table = std::move(table);
    return section;
}

}  // namespace

Section call_section(const Survey& survey, const Request& request) {
    std::map<std::string, SiteRow> by_call;
    for (size_t id = 0; id < survey.job.sites.size(); ++id) {
        const SiteSum& more = survey.sums.sites[id];
        auto& [site, sum] = by_call[survey.job.sites[id].call];
        site = &survey.job.sites[id];
        sum = {sum.calls + more.calls, sum.bytes + more.bytes, sum.time + more.time};
    }
    std::vector<SiteRow> rows;
    rows.reserve(by_call.size());
    for (const auto& [name, row] : by_call) rows.push_back(row);
    return sum_section({"Calls, over all ranks"}, {}, std::move(rows), kCallsInText, request,
                       [](const JobSite&) { return std::vector<Value>(); });
}

Section site_section(const Survey& survey, const Request& request) {
    std::vector<SiteRow> rows;
    for (size_t id = 0; id < survey.job.sites.size(); ++id)
        rows.emplace_back(&survey.job.sites[id], survey.sums.sites[id]);
    return sum_section(
        {"Call sites"}, {"call_sites", {{"function"}, {"source_line"}, {"", "Called from", Style::symbol}}},
        std::move(rows), kSitesInText, request, [](const JobSite& site) {
            return std::vector<Value>{site.function, text_or_null(site.source_line), place_of(site)};
        });
}

Section matrix_section(const SharedSurvey& survey, const Request& request) {
    const std::vector<Traffic>& traffic = survey->sums.traffic;
    Section section{traffic.empty() ? "" : "Messages"};
    std::vector<const Traffic*> pairs;
    pairs.reserve(traffic.size());
    for (const Traffic& pair : traffic) pairs.push_back(&pair);
    std::ranges::stable_sort(pairs, std::greater(), [](const Traffic* pair) { return pair->bytes; });
    pairs.resize(rows_shown(pairs.size(), kPairsInText, request, section));
    Table& table = section.table.emplace(Table{"messages"});
    table.columns = {{"from", "From", Style::count},
                     {"to", "To", Style::count},
                     {"count", "Messages", Style::count},
                     {"bytes", "Bytes", Style::bytes}};
    table.generate = [survey, pairs = std::move(pairs)](const RowVisitor& visit) {
        for (const Traffic* pair : pairs) {
            if (!visit({{uint64_t{pair->from}, uint64_t{pair->to}, pair->count, pair->bytes}})) return;
        }
    };
    if (!traffic.empty())
        section.picture = std::make_shared<const Picture>(matrix_picture(traffic, survey->job.world_size));
    return section;
}

Section size_section(const Survey& survey) {
    Table table{"message_sizes",
                {{"least_bytes", "From", Style::bytes},
                 {"most_bytes"},
                 {"", "Below", Style::bytes},
                 {"count", "Messages", Style::count},
                 {"bytes", "Bytes", Style::bytes}}};
    for (size_t width = 0; width < survey.sums.sizes.size(); ++width) {
        const Traffic& size = survey.sums.sizes[width];
        const uint64_t least = width == 0 ? 0 : uint64_t{1} << (width - 1);
        const uint64_t most = width == 0 ? 0 : least + (least - 1);
        if (size.count != 0)
            table.rows.push_back({{least, most, std::max(most, most + 1), size.count, size.bytes}});
    }
    return {.title = table.rows.empty() ? "" : "Message sizes", .table = std::move(table)};
}

}  // namespace sepia::analyzer::mpi
