// Moves rows into and out of the SQL table that their Schema describes, whichever release made the table.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "common/result/database.h"
#include "common/result/declaration.h"
#include "common/result/traits.h"

namespace sepia::result {

template <class Value>
concept StoredByName = requires(Value value) {
    stored_names(value);
};

// A name that this release does not know is damage, unless a later one wrote it.
enum class Origin : uint8_t { known_release, later_release };

struct ColumnDeclaration {
    const char* name;
    bool is_text;
};

// Creates the table, or adds the columns that an earlier release did not have. Returns a statement that adds
// or replaces a row; its parameters are the id and then the columns.
Statement declare_table(Database& database, const char* table, std::span<const ColumnDeclaration> columns);

// Of the id and then the columns, with NULL for those that are absent. Nothing for an absent table.
std::optional<Statement> select_table(Database& database, const char* table,
                                      std::span<const ColumnDeclaration> columns);

void bind_traits(Statement& statement, int parameter, Traits traits);
Traits parse_traits(std::string_view stored);

template <class Row>
std::vector<ColumnDeclaration> columns_of() {
    std::vector<ColumnDeclaration> columns;
    Schema<Row>::fields([&]<class Value>(const char* name, Value Row::*) {
        columns.push_back({name, StoredByName<Value> || std::is_same_v<Value, std::string> ||
                                     std::is_same_v<Value, Traits>});
    });
    return columns;
}

template <class Value>
void bind_field(Statement& statement, int parameter, const Value& value) {
    if constexpr (StoredByName<Value>) {
        statement.bind_text(parameter, stored_names(value)[static_cast<size_t>(value)]);
    } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        statement.bind_integer(parameter, static_cast<int64_t>(value));
    } else if constexpr (std::is_same_v<Value, std::string>) {
        statement.bind_text(parameter, value);
    } else if constexpr (std::is_same_v<Value, Traits>) {
        bind_traits(statement, parameter, value);
    } else if (value.has_value()) {
        bind_field(statement, parameter, *value);
    } else {
        statement.bind_null(parameter);
    }
}

template <StoredByName Value>
Value parse_name(std::string_view stored, Origin origin) {
    const auto names = stored_names(Value{});
    const auto name = std::find(names.begin(), names.end(), stored);
    if (name != names.end()) return static_cast<Value>(name - names.begin());
    if constexpr (requires { for_unknown_name(Value{}); }) {
        if (origin == Origin::later_release) return for_unknown_name(Value{});
    }
    throw Error("a field has the unknown value '" + std::string(stored.substr(0, 40)) + "'");
}

template <class Value>
void read_field(const Statement& statement, int column, Origin origin, Value& value) {
    if constexpr (StoredByName<Value>) {
        value = parse_name<Value>(statement.bytes(column), origin);
    } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        value = static_cast<Value>(statement.integer(column));
    } else if constexpr (std::is_same_v<Value, std::string>) {
        value = statement.bytes(column);
    } else if constexpr (std::is_same_v<Value, Traits>) {
        value = parse_traits(statement.bytes(column));
    } else {
        read_field(statement, column, origin, value.emplace());
    }
}

template <class Row>
Statement prepare_put(Database& database) {
    return declare_table(database, Schema<Row>::kTable, columns_of<Row>());
}

template <class Row>
void put_row(Statement& put, int64_t id, const Row& row) {
    int parameter = 1;
    put.bind_integer(parameter, id);
    Schema<Row>::fields([&](const char*, auto member) { bind_field(put, ++parameter, row.*member); });
    put.step();
}

// An absent table is empty, and an absent column leaves the member's default.
template <class Row>
std::vector<Row> read_selected(Database& database, std::optional<Statement>& select, Origin origin) {
    std::vector<Row> rows;
    while (select && select->step()) {
        if (select->integer(0) != static_cast<int64_t>(rows.size())) {
            throw Error(std::string("rows are missing from ") + Schema<Row>::kTable);
        }
        Row& row = rows.emplace_back();
        int column = 0;
        Schema<Row>::fields([&]<class Value>(const char*, Value Row::*member) {
            if (select->is_null(++column)) return;
            read_field(*select, column, origin, row.*member);
            if constexpr (std::is_same_v<Value, std::string>) database.count_text((row.*member).size());
        });
    }
    return rows;
}

template <class Row>
std::vector<Row> read_table(Database& database, Origin origin = Origin::known_release) {
    std::optional<Statement> select = select_table(database, Schema<Row>::kTable, columns_of<Row>());
    return read_selected<Row>(database, select, origin);
}

}  // namespace sepia::result
