#include "features/terminal/model/sheet.h"

#include <algorithm>
#include <span>

#include "analyzer/render/numbers.h"
#include "analyzer/render/render.h"
#include "analyzer/render/text_table.h"
#include "common/text/split.h"

namespace sepia::terminal {
namespace {

void add_text(std::string_view text, Look look, Sheet& sheet) {
    if (!sheet.empty() && !text.empty()) sheet.emplace_back();
    for (const std::string_view line : text::lines(text)) sheet.push_back({std::string(line), look});
}

void add_prose(Section section, const Screen& screen, Look look, Sheet& sheet) {
    Output output(screen);
    render_text({.sections = {std::move(section)}}, output);
    add_text(output.text(), look, sheet);
}

std::vector<std::string> details_of(const Table& table, const Row& row) {
    std::vector<std::string> details;
    for (size_t index = 0; index < table.columns.size(); ++index) {
        const Column& column = table.columns[index];
        const auto* list = std::get_if<std::vector<std::string>>(&row.cells.at(index));
        if (list != nullptr && !list->empty() && column.key.ends_with("stack")) {
            details.insert(column.key == "stack" ? details.begin() : details.end(),
                           column.key + ": " + text::join({list->rbegin(), list->rend()}, " < "));
        } else if (const std::string cell = format_value(row.cells[index], column.style);
                   !cell.empty() && !column.title.empty()) {
            details.push_back(column.title + ": " + cell);
        }
    }
    return details;
}

void add_table(const Table& table, const Screen& screen, uint64_t origin, Sheet& sheet) {
    Output output(screen);
    const std::vector<size_t> first_lines = write_text_table(table, output);
    if (first_lines.empty()) return;
    add_text(output.text(), Look::faint, sheet);
    const size_t lines = text::lines(output.text()).size();
    const auto start = sheet.end() - static_cast<ptrdiff_t>(lines);
    size_t index = 0;
    for_each_row(table, [&](const Row& row) {
        RowLinks links = links_of(table, row);
        if (links.time)
            links.time = {origin + links.time->from, origin + std::max(links.time->to, links.time->from + 1)};
        const size_t first = first_lines.at(index++);
        const size_t end = index < first_lines.size() ? first_lines[index] : lines;
        for (SheetLine& line : std::span(start + first, start + end))
            line = {std::move(line.text), Look::plain, links, details_of(table, row)};
        return true;
    });
}

}  // namespace

Sheet sheet_of(const MadeReport& made, int width) {
    const Screen screen{static_cast<size_t>(std::max(width, 20))};
    Sheet sheet;
    for (const Section& section : made.report.sections) {
        if (section.role == Role::next_commands) continue;
        Sheet block;
        add_prose({.facts = section.facts}, screen, Look::plain, block);
        if (section.table) add_table(*section.table, screen, made.origin, block);
        for (const Note& note : section.notes)
            add_prose({.notes = {note}}, screen, note.is_warning() ? Look::warning : Look::plain, block);
        if (block.empty()) continue;
        if (!sheet.empty()) sheet.emplace_back();
        for (const std::string& line :
             section.title.empty() ? std::vector<std::string>() : wrapped(section.title, width))
            sheet.push_back({line, Look::strong});
        sheet.insert(sheet.end(), block.begin(), block.end());
    }
    return sheet;
}

}  // namespace sepia::terminal
