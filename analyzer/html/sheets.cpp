#include "analyzer/html/sheets.h"

#include <fmt/format.h>

#include "analyzer/html/payload.h"
#include "analyzer/render/numbers.h"

namespace sepia::analyzer {
namespace {

std::string table_json(const Table& table) {
    std::vector<size_t> shown;
    for (size_t index = 0; index < table.columns.size(); ++index) {
        if (!table.columns[index].title.empty()) shown.push_back(index);
    }
    std::vector<std::string> rows;
    for_each_row(table, [&](const Row& row) {
        rows.push_back(json_array(shown, [&](size_t index) {
            const std::string text = format_value(row.cells.at(index), table.columns[index].style);
            return json_name(text.empty() ? table.columns[index].missing : text);
        }));
        return true;
    });
    if (shown.empty() || rows.empty()) return "null";
    const std::string columns = json_array(shown, [&table](size_t index) {
        const Column& column = table.columns[index];
        return fmt::format(R"({{"title":{},"isNumber":{}}})", json_name(column.title),
                           column.style < Style::text);
    });
    return fmt::format(R"({{"columns":{},"rows":{}}})", columns, json_array(rows, std::identity()));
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
    return fmt::format(R"({{"title":{},"facts":{},"table":{},"notes":{}}})", json_name(section.title),
                       json_array(facts, fact_json), section.table ? table_json(*section.table) : "null",
                       json_array(section.notes, note_json));
}

}  // namespace

void copy_advice(const Report& from, Report& to) {
    for (const Section& section : from.sections) {
        if (section.role == Role::advice) to.sections.push_back(section);
    }
}

std::string sheet_json(const Report& report) {
    return json_array(report.sections, section_json);
}

}  // namespace sepia::analyzer
