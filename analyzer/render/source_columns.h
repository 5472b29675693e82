// Gives programs a place in the source as every report does: `source_file`, and `source_line` as a number.
#pragma once

#include "analyzer/render/report.h"
#include "common/text/split.h"

namespace sepia::analyzer {

// For a table whose untitled columns `...source_line` hold "PATH:LINE". The files' columns come last.
inline Table with_source_files(Table table) {
    std::vector<size_t> lines;
    for (size_t index = 0, count = table.columns.size(); index < count; ++index) {
        const std::string key = table.columns[index].key;
        if (!key.ends_with("source_line")) continue;
        lines.push_back(index);
        table.columns[index].style = Style::count;
        table.columns.push_back({key.substr(0, key.rfind('_')) + "_file"});
    }
    const auto split = [lines](Row row) {
        for (const size_t index : lines) {
            const auto* place = std::get_if<std::string>(&row.cells[index]);
            const std::string both = place != nullptr ? *place : "";
            const size_t colon = both.rfind(':');
            const auto line = text::parse_integer<uint64_t>(std::string_view(both).substr(colon + 1));
            row.cells[index] = value_or_null(line);
            row.cells.push_back(text_or_null(line ? both.substr(0, colon) : both));
        }
        return row;
    };
    if (lines.empty()) return table;
    for (Row& row : table.rows) row = split(std::move(row));
    if (table.generate) {
        table.generate = [split, generate = std::move(table.generate)](const RowVisitor& visit) {
            generate([&](const Row& row) { return visit(split(row)); });
        };
    }
    return table;
}

inline Report with_source_files(Report report) {
    for (Section& section : report.sections) {
        if (section.table) section.table = with_source_files(std::move(*section.table));
    }
    return report;
}

}  // namespace sepia::analyzer
