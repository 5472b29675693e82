// Rows are written as they come, one a line, so that a table of any size takes no memory.
#include <fmt/format.h>
#include <cmath>
#include <utility>

#include "analyzer/render/escapes.h"
#include "analyzer/render/render.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

std::string encode(const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return json_text(*text);
    if (const auto* count = std::get_if<uint64_t>(&value)) return std::to_string(*count);
    if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
        std::vector<std::string> items;
        items.reserve(list->size());
        for (const std::string& item : *list) items.push_back(json_text(item));
        return "[" + text::join(items, ", ") + "]";
    }
    const auto* real = std::get_if<double>(&value);
    return real != nullptr && std::isfinite(*real) ? fmt::format("{:.12g}", *real) : "null";
}

void write_member(const std::string& key, std::string_view json, Output& output) {
    output.write(fmt::format(",\n  {}: {}", json_text(key), json));
}

void write_json_table(const Table& table, Output& output) {
    std::vector<std::string> keys;
    keys.reserve(table.columns.size());
    for (const Column& column : table.columns) keys.push_back(json_text(column.key) + ": ");
    write_member(table.key, "[", output);
    bool empty = true;
    for_each_row(table, [&](const Row& row) {
        output.write(std::exchange(empty, false) ? "\n    {" : ",\n    {");
        std::string_view separator;
        for (size_t index = 0; index < keys.size(); ++index) {
            if (table.columns[index].key.empty()) continue;
            output.write(std::exchange(separator, ", "));
            output.write(keys[index]);
            output.write(encode(row.cells.at(index)));
        }
        output.write("}");
        return output.wants_more();
    });
    output.write(empty ? "]" : "\n  ]");
}

}  // namespace

void render_json(const Report& report, Output& output) {
    output.write("{\n  \"report\": " + json_text(report.name));
    std::vector<std::string> warnings;
    std::vector<std::string> notes;
    for (const Section& section : report.sections) {
        for (const Fact& fact : section.facts) {
            if (!fact.key.empty()) write_member(fact.key, encode(fact.value), output);
        }
        for (const Note& note : section.notes) (note.is_warning() ? warnings : notes).push_back(note.text);
    }
    write_member("warnings", encode(warnings), output);
    write_member("notes", encode(notes), output);

    bool has_main_table = false;
    for (const Section& section : report.sections) {
        if (!section.table || section.table->key.empty()) continue;
        has_main_table |= section.table->key == kMainTable;
        write_json_table(*section.table, output);
    }
    if (!has_main_table) write_json_table({}, output);
    output.write("\n}\n");
}

}  // namespace sepia::analyzer
