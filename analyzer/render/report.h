// What a report says, apart from its format: sections of facts, a table and notes.
// Throughout, text shows what has a label or title, while JSON and CSV show what has a key.
// Strings are raw: each format escapes them in its own way.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/text/note.h"

namespace sepia::analyzer {

// std::monostate is "unknown", and null in JSON.
using Value = std::variant<std::monostate, bool, uint64_t, double, std::string, std::vector<std::string>>;

template <class Type>
Value value_or_null(const std::optional<Type>& value) {
    return value ? Value(*value) : Value();
}

inline Value text_or_null(const std::string& text) {
    return text.empty() ? Value() : Value(text);
}

struct Fact {
    std::string key;  // At the top level of the JSON object.
    Value value;
    std::string label;
    std::string text;  // What text shows in place of the value, if not empty.
};

// How text shows a cell. A string in a column of numbers is shown as it is.
enum class Style : uint8_t {
    count,    // 1,234
    seconds,  // 1.234 s
    percent,  // 12.3%, from 12.3
    real,     // 1.23
    bytes,    // 1.2 MiB
    text,     // Loses its middle where room is short.
    symbol,   // Loses its template arguments and parameters first.
    path,     // Loses its start.
    command,  // Quoted as for a shell. It keeps the words that other rows lack.
};

struct Column {
    std::string key;
    std::string title;
    Style style = Style::text;
    std::string missing;  // What text shows for an unknown value.
    bool tree = false;    // Text draws the rows' depths here.
};

struct Row {
    std::vector<Value> cells;  // One a column.
    uint32_t depth = 0;        // A row is under the last one that is less deep.
    bool marked = false;       // Bold on a terminal.
};

// Returns false once no more rows are wanted.
using RowVisitor = std::function<bool(const Row&)>;

inline constexpr const char* kMainTable = "rows";

struct Table {
    std::string key = kMainTable;  // CSV prints the main table alone.
    std::vector<Column> columns;
    std::vector<Row> rows;
    // Makes the rows one by one instead, for a table that may not fit in memory.
    std::function<void(const RowVisitor&)> generate;
};

// For a reader that picks among a report's sections.
enum class Role : uint8_t {
    other,
    hottest,        // The summary's table of functions.
    next_commands,  // What to run next.
    advice,         // One finding, with what to try.
};

struct Picture;

struct Section {
    std::string title;
    std::vector<Fact> facts;
    std::optional<Table> table;
    Notes notes;
    Role role = Role::other;
    std::shared_ptr<const Picture> picture;  // The page alone shows it, above the table: see picture.h.
};

struct Report {
    std::string name;
    std::vector<Section> sections;
};

inline void for_each_row(const Table& table, const RowVisitor& visit) {
    if (table.generate) return table.generate(visit);
    for (const Row& row : table.rows) {
        if (!visit(row)) return;
    }
}

}  // namespace sepia::analyzer
