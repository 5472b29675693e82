#include "features/heap/heap_tables.h"

#include <fmt/format.h>

#include "analyzer/render/key_columns.h"
#include "analyzer/render/numbers.h"

namespace sepia::features {
namespace {

using analyzer::Column;
using analyzer::Style;
using analyzer::Value;
using Cells = std::vector<Value>;
using SiteList = std::vector<const HeapSite*>;

constexpr uint64_t kSitesInText = 8;
constexpr uint64_t kMinorSitesInText = 5;

// The heaviest first, and none that weighs nothing.
template <class Weigh>
SiteList ranked_sites(const HeapSites& all, Weigh weigh) {
    SiteList sites;
    for (const HeapSite& site : all.sites) {
        if (weigh(site) > decltype(weigh(site)){}) sites.push_back(&site);
    }
    std::ranges::stable_sort(sites, std::greater{}, [&](const HeapSite* site) { return weigh(*site); });
    return sites;
}

std::vector<std::string> names_on_stack(const analyzer::Profile& profile, analyzer::NodeId node) {
    std::vector<std::string> names;
    for (; profile.nodes[node].parent != analyzer::kNone; node = profile.nodes[node].parent)
        names.push_back(frame_label(profile, profile.nodes[node].frame));
    std::ranges::reverse(names);
    return names;
}

class SiteTables {
public:
    SiteTables(const HeapSites& all, const analyzer::Request& request) : all_(all), request_(request) {}

    analyzer::Section held(const char* title, Estimate HeapFigures::*moment) const {
        const auto bytes = [moment](const HeapSite& site) {
            return site.memory == result::Memory::heap ? (site.figures.*moment).bytes : 0;
        };
        const uint64_t total = (all_.totals.front().*moment).bytes;
        return text_table(title,
                          {{"", "Bytes", Style::bytes},
                           error_column(),
                           {"", "Share", Style::percent},
                           {"", all_.distance == 1 ? "Blocks" : "", Style::count}},
                          ranked_sites(all_, bytes), kSitesInText, [&](const HeapSite& site) -> Cells {
                              const Estimate& held = site.figures.*moment;
                              return {held.bytes, all_.margin(held, site.memory),
                                      analyzer::percent_of(held.bytes, total), held.blocks};
                          });
    }

    analyzer::Section growing() const {
        const SiteList sites =
            ranked_sites(all_, [](const HeapSite& site) { return site.growth.value_or(0); });
        const bool has_mapped = std::ranges::any_of(
            sites, [](const HeapSite* site) { return site->memory != result::Memory::heap; });
        return text_table(
            "Keeps growing",
            {{"", "A second", Style::bytes},
             error_column(),
             {"", "At the end", Style::bytes},
             {"", has_mapped ? "Memory" : ""}},
            sites, kMinorSitesInText, [](const HeapSite& site) -> Cells {
                return {*site.growth, site.growth_margin, site.figures.live.bytes, name_of(site.memory)};
            });
    }

    // By blocks, as each costs a call. One sample of a tiny block stands for very many, so the surest come
    // first.
    analyzer::Section churning() const {
        const auto blocks = [](const HeapSite& site) {
            const Estimate& churned = site.figures.short_lived;
            const uint64_t sure = churned.blocks - std::min(churned.blocks, margin_of_blocks(churned));
            return site.memory == result::Memory::heap ? std::pair(sure, churned.bytes)
                                                       : std::pair<uint64_t, uint64_t>();
        };
        return text_table(
            fmt::format("Churns blocks that live less than {} ms", result::kShortLife / kMillisecond),
            {{"", "Blocks", Style::count},
             error_column(Style::count),
             {"", "Bytes", Style::bytes},
             error_column()},
            ranked_sites(all_, blocks), kMinorSitesInText, [&](const HeapSite& site) -> Cells {
                const Estimate& churned = site.figures.short_lived;
                return {churned.blocks, margin_of_blocks(churned), churned.bytes,
                        all_.margin(churned, site.memory)};
            });
    }

    analyzer::Section mapped() const {
        const auto bytes = [](const HeapSite& site) {
            return site.memory == result::Memory::mapped
                       ? std::pair(site.figures.peak.bytes, site.figures.allocated.bytes)
                       : std::pair<uint64_t, uint64_t>();
        };
        return text_table(
            "Mapped with mmap or brk, beside the heap",
            {{"", "At its peak", Style::bytes},
             {"", "At the end", Style::bytes},
             {"", "In all", Style::bytes}},
            ranked_sites(all_, bytes), kMinorSitesInText, [](const HeapSite& site) -> Cells {
                return {site.figures.peak.bytes, site.figures.live.bytes, site.figures.allocated.bytes};
            });
    }

    // The heap's rows come first, each kind in the order of --weight.
    analyzer::Section everything() const {
        const analyzer::Weight weight = request_.query.weight;
        const auto first = weight == analyzer::Weight::live        ? &HeapFigures::live
                           : weight == analyzer::Weight::allocated ? &HeapFigures::allocated
                                                                   : &HeapFigures::peak;
        SiteList sites = ranked_sites(all_, [first](const HeapSite& site) {
            return std::tuple(site.memory == result::Memory::heap, (site.figures.*first).bytes,
                              site.figures.allocated.bytes + 1);
        });
        sites.resize(std::min<uint64_t>(sites.size(), request_.row_limit(0)));

        constexpr std::pair<const char*, Estimate HeapFigures::*> kFigures[] = {
            {"peak", &HeapFigures::peak},
            {"live", &HeapFigures::live},
            {"allocated", &HeapFigures::allocated},
            {"short_lived", &HeapFigures::short_lived}};
        analyzer::Table table{.columns = {{"memory"}}};
        for (const auto& [name, figure] : kFigures) {
            for (const char* suffix : {"_bytes", "_error_bytes", "_blocks", "_error_blocks"})
                table.columns.push_back({std::string(name) + suffix});
        }
        table.columns.insert(table.columns.end(),
                             {{"growth_bytes_per_second"}, {"growth_error_bytes_per_second"}});
        add_name_columns(table);
        for (Column& column : table.columns) column.title.clear();
        for (const HeapSite* site : sites) {
            Cells cells{name_of(site->memory)};
            for (const auto& [name, figure] : kFigures) {
                const Estimate& estimate = site->figures.*figure;
                cells.insert(cells.end(), {estimate.bytes, all_.margin(estimate, site->memory),
                                           estimate.blocks, margin_of_blocks(estimate)});
            }
            cells.push_back(analyzer::value_or_null(site->growth));
            cells.push_back(site->growth ? Value(site->growth_margin) : Value());
            add_row(*site, std::move(cells), table);
        }
        return {.table = std::move(table)};
    }

private:
    Column error_column(Style style = Style::bytes) const {
        return {"", all_.distance > 1 ? "+/-" : "", style};
    }

    void add_name_columns(analyzer::Table& table) const {
        add_key_columns(all_.profile.query, analyzer::Layout::flat, table.columns);
        table.columns.push_back({"stack"});
    }

    void add_row(const HeapSite& site, Cells cells, analyzer::Table& table) const {
        add_key_cells(all_.profile, analyzer::Layout::flat, site.group, site.frame, cells);
        cells.emplace_back(names_on_stack(all_.profile, site.heaviest));
        table.rows.push_back({std::move(cells)});
    }

    analyzer::Section text_table(const std::string& title, std::vector<Column> columns, const SiteList& sites,
                                 uint64_t usual_rows,
                                 const std::function<Cells(const HeapSite&)>& cells_of) const {
        if (sites.empty()) return {};
        analyzer::Section section{.title = title, .table = analyzer::Table{"", std::move(columns)}};
        add_name_columns(*section.table);
        const size_t shown = std::min<uint64_t>(sites.size(), request_.row_limit(usual_rows));
        for (const HeapSite* site : std::span(sites).first(shown))
            add_row(*site, cells_of(*site), *section.table);
        if (shown < sites.size())
            section.title += fmt::format(" ({} of {})", shown, analyzer::format_count(sites.size()));
        return section;
    }

    const HeapSites& all_;
    const analyzer::Request& request_;
};

}  // namespace

void add_site_sections(const HeapSites& all, const analyzer::Request& request,
                       std::vector<analyzer::Section>& sections) {
    const SiteTables tables(all, request);
    if (request.format != analyzer::Format::text) return sections.push_back(tables.everything());
    for (const analyzer::Section& section : {tables.held("Held at the peak", &HeapFigures::peak),
                                             tables.held("Held at the end", &HeapFigures::live),
                                             tables.growing(), tables.churning(), tables.mapped()}) {
        if (section.table) sections.push_back(section);
    }
}

}  // namespace sepia::features
