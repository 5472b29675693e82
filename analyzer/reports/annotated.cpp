#include "analyzer/reports/annotated.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "analyzer/query/totals.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/columns.h"
#include "analyzer/reports/function_choice.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kRowsShownWhole = 120;
constexpr size_t kHeaviestRowsInText = 25;
constexpr size_t kLoopsInText = 12;

Table loop_table(const Series& series) {
    Table table{"loops", amount_columns(series)};
    table.columns.insert(table.columns.end(), {{"function"},
                                               {"loop", "Loop"},
                                               {"outer_loop", "Within"},
                                               {"depth"},
                                               {"head"},
                                               {"first"},
                                               {"last"},
                                               {"", "Addresses"},
                                               {"instructions", "Instructions", Style::count},
                                               {"source_file"},
                                               {"source_line"},
                                               {"", "Source", Style::path}});
    return table;
}

// One that a function which it is inlined in has around the call.
bool is_hosts_loop(const Listing& listing, const Loop& loop) {
    for (uint32_t id = loop.frame; id != kNone; id = listing.frames[id].inlined_at) {
        if (listing.frames[id].function == listing.name) return false;
    }
    return loop.frame != kNone;
}

// Those with code of the function in them. Text has only the heaviest.
void add_loop_rows(const Annotated& annotated, bool shows_hosts, std::vector<Row>& rows) {
    const Listing& listing = annotated.listing;
    std::vector<uint64_t> sizes(listing.loops.size());
    std::vector<bool> shown(listing.loops.size());
    for (const Instruction& instruction : listing.instructions) {
        for (uint32_t id = instruction.loop; id != kNone; id = listing.loops[id].outer) {
            ++sizes[id];
            shown[id] = shown[id] || instruction.in_function;
        }
    }
    for (uint32_t id = 0; id < shown.size() && !shows_hosts; ++id)
        shown[id] = shown[id] && !is_hosts_loop(listing, listing.loops[id]);
    std::vector<uint32_t> ids;
    const auto weight = [&](uint32_t id) { return annotated.weights.loops[id].total.weight; };
    for (uint32_t id = 0; id < shown.size(); ++id) {
        if (shown[id] && (weight(id) != 0 || !annotated.request.is_abridged_text())) ids.push_back(id);
    }
    if (annotated.request.is_abridged_text()) {
        std::ranges::stable_sort(ids, std::greater{}, weight);
        ids.resize(std::min(ids.size(), kLoopsInText));
        std::ranges::sort(ids);
    }
    const auto address = [&](uint32_t id) { return fmt::format("{:#x}", listing.instructions[id].address); };
    for (const uint32_t id : ids) {
        const Loop& loop = listing.loops[id];
        const std::string place = short_place(listing, loop.frame);
        const ListedFrame* frame = place.empty() ? nullptr : &listing.frames[loop.frame];
        std::vector<Value>& cells =
            rows.emplace_back(amount_row(annotated, annotated.weights.loops[id])).cells;
        cells.insert(cells.end(),
                     {listing.name, uint64_t{id} + 1,
                      loop.outer == kNone || !shown[loop.outer] ? Value() : Value(uint64_t{loop.outer} + 1),
                      uint64_t{loop.depth}, address(loop.head), address(loop.first), address(loop.last),
                      address(loop.first) + "-" + address(loop.last), sizes[id],
                      frame ? Value(listing.files[frame->file].path) : Value(),
                      frame ? Value(uint64_t{frame->line}) : Value(), place});
        if (annotated.flow != nullptr) cells.push_back(value_or_null(annotated.flow->loops[id].trips()));
    }
}

Section text_heading(const Annotated& annotated, const std::string& label) {
    const Listing& listing = annotated.listing;
    const auto share = [&](const Amount& amount) {
        return format_percent(percent_of(amount.weight, annotated.series.selected.weight));
    };
    const CodeAmount& function = annotated.weights.function;
    Section section{fmt::format("{} in {}", label, listing.module)};
    section.facts.push_back({"",
                             {},
                             "Share",
                             fmt::format("{} self, {} with what it calls{}", share(function.self),
                                         share(function.total), listing.inlined ? " or inlines" : "")});
    if (!listing.lines.empty()) {
        const ListedFile& file = listing.files[listing.lines.front().file];
        const bool is_there = file.read_from.empty() || file.read_from == file.path;
        section.facts.push_back(
            {"", {}, "File", is_there ? file.path : file.path + ", read from " + file.read_from});
    }
    std::vector<std::string> hosts;
    for (const Piece& piece : listing.pieces) {
        if (piece.is_host) hosts.push_back(clipped(piece.name, 60));
    }
    const size_t more = hosts.size() - std::min<size_t>(hosts.size(), 3);
    hosts.resize(hosts.size() - more);
    if (more != 0) hosts.push_back(fmt::format("and {} more", more));
    if (!hosts.empty()) section.facts.push_back({"", {}, "Inlined in", text::join(hosts, ", ")});
    return section;
}

Table function_table(const Series& series) {
    Table table{"functions", amount_columns(series)};
    table.columns.insert(
        table.columns.end(),
        {{"function"}, {"full_name"}, {"module"}, {"source_file"}, {"read_from"}, {"inlined_in"}});
    return table;
}

Row function_row(const Annotated& annotated) {
    const Listing& listing = annotated.listing;
    const ListedFile file = listing.lines.empty() ? ListedFile() : listing.files[listing.lines.front().file];
    std::vector<std::string> hosts;
    for (const Piece& piece : listing.pieces) {
        if (piece.is_host) hosts.push_back(piece.name);
    }
    Row row = amount_row(annotated, annotated.weights.function);
    row.cells.insert(row.cells.end(), {listing.name, listing.key.full_name, listing.module,
                                       file.path.empty() ? Value() : Value(file.path),
                                       file.read_from.empty() ? Value() : Value(file.read_from), hosts});
    return row;
}

void add_new_notes(Notes notes, Notes& to) {
    for (Note& note : notes) {
        if (std::ranges::count(to, note.text, &Note::text) == 0) to.push_back(std::move(note));
    }
}

}  // namespace

std::vector<Column> amount_columns(const Series& series) {
    std::vector<Column> columns;
    add_weight_columns(series, "self", "Self", columns);
    add_weight_columns(series, "total", "Total", columns);
    columns.push_back({"samples", "", Style::count});
    return columns;
}

Row amount_row(const Annotated& annotated, const CodeAmount& amount) {
    Row row;
    for (const Amount& part : {amount.self, amount.total}) {
        add_weight_cells(annotated.series, part.weight, row.cells);
        if (annotated.is_text() && part.samples == 0) row.cells.end()[-2] = row.cells.back() = Value();
    }
    row.cells.emplace_back(amount.self.samples);
    return row;
}

std::vector<bool> rows_to_show(const Annotated& annotated, std::span<const CodeAmount> amounts,
                               size_t context) {
    const uint64_t limit =
        annotated.request.row_limit(amounts.size() <= kRowsShownWhole ? 0 : kHeaviestRowsInText);
    std::vector<bool> shown(amounts.size(), limit == UINT64_MAX);
    if (limit == UINT64_MAX) return shown;
    std::vector<size_t> order(amounts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](size_t row) { return amounts[row].total.weight; });
    const size_t around = annotated.is_text() ? context : 0;
    for (const size_t row : std::span(order).first(std::min<uint64_t>(limit, order.size()))) {
        if (amounts[row].total.samples == 0) break;
        std::fill(shown.begin() + (row - std::min(row, around)),
                  shown.begin() + std::min(row + around + 1, shown.size()), true);
    }
    return shown;
}

void note_left_out(const Annotated& annotated, std::span<const CodeAmount> amounts,
                   const std::vector<bool>& shown, const std::string& noun, Notes& notes) {
    uint64_t weight = 0;
    for (size_t row = 0; row < amounts.size(); ++row) weight += shown[row] ? 0 : amounts[row].self.weight;
    const auto count = std::count(shown.begin(), shown.end(), false);
    if (count != 0) notes.push_back(left_out_note(count, noun, weight, annotated.series));
}

std::string short_place(const Listing& listing, uint32_t id) {
    if (id == kNone || listing.frames[id].file == kNone || listing.frames[id].line == 0) return {};
    return fmt::format("{}:{}", os::base_name(listing.files[listing.frames[id].file].path),
                       listing.frames[id].line);
}

std::string clipped(const std::string& text, size_t width) {
    const std::string safe = printable(text);
    return display_width(safe) <= width ? safe : std::string(head(safe, width - 3)) + "...";
}

void CodeOptions::declare(Options& options) {
    ordering.declare(options);
    function.declare(options);
    search.declare(options);
}

Report annotated_report(const Parts& parts, const Request& request, const CodeOptions& own,
                        const Annotation& annotation) {
    if (!request.query.keys.empty()) {
        throw Error(
            fmt::format("'report {}' has a row for each line or instruction, and takes no --group-by. "
                        "Use --filter to select samples.",
                        annotation.name));
    }
    Query query = request.query;
    query.keys = {Key::function};
    query.callers =
        own.function.pattern.empty() && own.ordering.order == Order::self ? Callers::none : Callers::merged;
    const Profile profile = run_query(parts, query);
    const Series& series = profile.series.front();
    Report report{annotation.name, {heading(annotation.title, parts, profile)}};
    Section closing;
    const std::vector<uint32_t> chosen = choose_functions(profile, request, own, closing.notes);

    std::vector<FunctionKey> keys;
    keys.reserve(chosen.size());
    for (const uint32_t function : chosen) keys.push_back(function_key(profile, function));
    const std::vector<Listing> listings =
        make_listings(parts, keys, {query.inlined, true, own.search.directories, own.search.path_prefixes});
    const std::vector<ListingWeights> weights = weigh_listings(parts, request.query, listings);

    // Text has tables for each function; the other formats have one of each kind.
    Table functions = function_table(series);
    Table loops = loop_table(series);
    Table rows{.columns = annotation.columns(series)};
    const auto flows = branch_records::flows_in(parts, request.query, listings);
    if (!flows.empty()) {
        loops.columns.push_back({"trips", "Trips", Style::real});
        rows.columns.insert(rows.columns.end(), annotation.flow_columns.begin(),
                            annotation.flow_columns.end());
    }
    for (size_t index = 0; index < listings.size(); ++index) {
        const Annotated annotated{listings[index], weights[index], series, request,
                                  flows.empty() ? nullptr : &flows[index]};
        Notes notes;
        const size_t first_new = rows.rows.size();
        annotation.add_rows(annotated, rows.rows, notes);
        for (Row& row : std::span(rows.rows).subspan(first_new)) row.cells.resize(rows.columns.size());
        add_loop_rows(annotated, annotation.shows_hosts, loops.rows);
        if (!annotated.is_text()) {
            functions.rows.push_back(function_row(annotated));
            add_new_notes(std::move(notes), closing.notes);
            continue;
        }
        Section& section =
            report.sections.emplace_back(text_heading(annotated, profile.functions[chosen[index]].label));
        section.table = Table{"", rows.columns, std::exchange(rows.rows, {})};
        section.notes = std::move(notes);
        report.sections.push_back({.table = Table{"", loops.columns, std::exchange(loops.rows, {})}});
    }
    const bool has_machine_code = !std::ranges::all_of(listings, &Listing::is_script);
    const std::string skid = has_machine_code ? skid_warning(series.event) : "";
    if (!skid.empty()) closing.notes.push_back({skid, Severity::warning});
    closing.facts.push_back({"function", chosen.empty() ? Value() : Value(listings.front().name)});
    for (Table* table : {&functions, &loops, &rows}) report.sections.push_back({.table = std::move(*table)});
    report.sections.push_back(std::move(closing));
    return report;
}

}  // namespace sepia::analyzer
