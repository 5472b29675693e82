#include "analyzer/render/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/characters.h"
#include "analyzer/render/render.h"
#include "common/text/split.h"

namespace sepia::analyzer {

std::string csv_text(std::string_view raw, std::string_view delimiter) {
    std::string text = printable(raw);
    // A spreadsheet would run these as formulas.
    const size_t first = text.find_first_not_of(' ');
    if (first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string::npos) {
        text.insert(text.begin(), '\'');
    }
    // Some locales' spreadsheets split at a semicolon.
    const bool splits = text.find(delimiter) != std::string::npos ||
                        (delimiter == "," && text.find(';') != std::string::npos);
    if (!splits && text.find('"') == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

namespace {

std::string field(const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return csv_text(*text);
    if (const auto* count = std::get_if<uint64_t>(&value)) return std::to_string(*count);
    if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
        std::vector<std::string> items = *list;
        for (std::string& item : items) std::replace(item.begin(), item.end(), ';', ':');
        return csv_text(text::join(items, ";"));
    }
    const auto* real = std::get_if<double>(&value);
    return real != nullptr && std::isfinite(*real) ? fmt::format("{:.12g}", *real) : "";
}

void write_table(const Table& table, Output& output) {
    const auto write_row = [&](const Row& row) {
        std::string_view separator;
        for (size_t index = 0; index < table.columns.size(); ++index) {
            if (table.columns[index].key.empty()) continue;
            output.write(std::exchange(separator, ","));
            output.write(field(row.cells.at(index)));
        }
        output.write("\n");
        return output.wants_more();
    };
    Row header;
    for (const Column& column : table.columns) header.cells.emplace_back(column.key);
    write_row(header);
    for_each_row(table, write_row);
}

}  // namespace

void render_csv(const Report& report, Output& output) {
    for (const Section& section : report.sections) {
        if (section.table && section.table->key == kMainTable) return write_table(*section.table, output);
    }
}

}  // namespace sepia::analyzer
