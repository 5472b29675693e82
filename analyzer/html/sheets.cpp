#include "analyzer/html/sheets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/html/payload.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/picture.h"
#include "analyzer/render/row_links.h"
#include "analyzer/render/shorten.h"
#include "analyzer/reports/advice.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

// Beyond these, a cell shows all of its text only when it is pointed at.
constexpr size_t kSymbolWidth = 80;
constexpr size_t kTextWidth = 200;

std::string links_json(const RowLinks& links) {
    std::vector<std::string> members;
    if (links.time) members.push_back(fmt::format(R"("from":{},"to":{})", links.time->from, links.time->to));
    for (const auto& [key, id] : {std::pair("rank", links.rank), {"pid", links.pid}, {"tid", links.tid}}) {
        if (id) members.push_back(fmt::format(R"("{}":{})", key, *id));
    }

    if (!links.stack.empty()) members.push_back(R"("stack":)" + json_array(links.stack, json_name));
    return "{" + text::join(members, ",") + "}";
}

// By row, as JSON.
std::vector<std::string> column_cells(const std::vector<Row>& rows, const Column& column, size_t index) {
    std::vector<Name> names;
    for (const Row& row : rows) {
        const std::string text = format_value(row.cells.at(index), column.style);
        names.push_back({printable(text.empty() ? column.missing : text),
                         column.style == Style::symbol ? kSymbolWidth : kTextWidth});
    }
    std::vector<std::string> cells = shorten(names, column.style);
    for (size_t row = 0; row < cells.size(); ++row) {
        const std::string& whole = names[row].text;
        cells[row] = cells[row] == whole ? json_text(whole)
                                         : fmt::format("[{},{}]", json_text(cells[row]), json_text(whole));
    }
    return cells;
}

std::string table_json(const Table& table) {
    std::vector<size_t> shown;
    for (size_t index = 0; index < table.columns.size(); ++index) {
        if (!table.columns[index].title.empty()) shown.push_back(index);
    }
    std::vector<Row> rows;
    for_each_row(table, [&](const Row& row) {
        rows.push_back(row);
        return !shown.empty();
    });
    if (shown.empty() || rows.empty()) return "null";
    std::vector<std::vector<std::string>> cells(table.columns.size());
    for (const size_t index : shown) cells[index] = column_cells(rows, table.columns[index], index);
    const auto column_json = [&table](size_t index) {
        const Column& column = table.columns[index];
        return fmt::format(R"({{"title":{},"isNumber":{},"isTree":{},"isFunction":{}}})",
                           json_name(column.title), column.style < Style::text, column.tree,
                           column.style == Style::symbol || column.key == "function");
    };
    const auto row_json = [&](const Row& row) {
        return fmt::format(R"({{"cells":{},"depth":{},"links":{}}})",
                           json_array(shown, [&](size_t index) { return cells[index][&row - rows.data()]; }),
                           row.depth, links_json(links_of(table, row)));
    };
    return fmt::format(R"({{"columns":{},"rows":{}}})", json_array(shown, column_json),
                       json_array(rows, row_json));
}

// JSON has no word for what is not finite.
double finite_or_zero(double number) {
    return std::isfinite(number) ? number : 0;
}

std::string shape_json(const Shape* shape) {
    const auto point_json = [](const Point& point) {
        return fmt::format("[{:.2f},{:.2f}]", point.x, point.y);
    };
    return fmt::format(R"({{"figure":{},"points":{},"ink":{},"strength":{:.3f},"size":{:.2f},"text":{},)"
                       R"("anchor":{},"degrees":{:.2f},"tip":{},"function":{},"links":{}}})",
                       static_cast<int>(shape->figure), json_array(shape->points, point_json),
                       static_cast<int>(shape->ink), finite_or_zero(shape->strength),
                       finite_or_zero(shape->size), json_name(shape->text), static_cast<int>(shape->anchor),
                       finite_or_zero(shape->degrees), json_lines(shape->tip),
                       json_name(shape->links.function), links_json(shape->links));
}

std::string picture_json(const Picture& picture) {
    const auto is_somewhere = [](const Point& point) {
        return std::isfinite(point.x) && std::isfinite(point.y);
    };
    std::vector<const Shape*> shapes;
    for (const Shape& shape : picture.shapes) {
        if (shapes.size() < kMostShapes && !shape.points.empty() &&
            std::ranges::all_of(shape.points, is_somewhere))
            shapes.push_back(&shape);
    }
    return fmt::format(R"({{"description":{},"width":{},"height":{},"shapes":{}}})",
                       json_name(picture.description), finite_or_zero(picture.width),
                       finite_or_zero(picture.height), json_array(shapes, shape_json));
}

std::string section_json(const Section& section) {
    std::vector<Fact> facts = section.facts;
    std::erase_if(facts, [](const Fact& fact) { return fact.label.empty(); });
    const auto fact_json = [](const Fact& fact) {
        const std::string text = fact.text.empty() ? format_value(fact.value, Style::count) : fact.text;
        return fmt::format("[{},{}]", json_name(fact.label), json_name(text.empty() ? "unknown" : text));
    };
    const auto note_json = [](const Note& note) {
        return fmt::format(R"({{"text":{},"isWarning":{}}})", json_name(note.text), note.is_warning());
    };
    return fmt::format(
        R"({{"title":{},"facts":{},"picture":{},"table":{},"notes":{}}})", json_name(section.title),
        json_array(facts, fact_json), section.picture ? picture_json(*section.picture) : "null",
        section.table ? table_json(*section.table) : "null", json_array(section.notes, note_json));
}

}  // namespace

void copy_advice(const Report& from, Report& to) {
    const Report before = to;
    for (const Section& section : from.sections) {
        if (section.role == Role::advice &&
            (section.facts.empty() || !advises(before, section.facts.back().text)))
            to.sections.push_back(section);
    }
}

std::string sheet_json(const Report& report) {
    return json_array(report.sections, section_json);
}

}  // namespace sepia::analyzer
