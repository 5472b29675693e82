// Moves rows into and out of the SQL table that their Schema describes.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "common/result/database.h"
#include "common/result/schema.h"

namespace sepia::result {

template <class Value>
void bind_field(Statement& statement, int parameter, const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
        statement.bind_text(parameter, stored_names(value)[static_cast<size_t>(value)]);
    } else if constexpr (std::is_integral_v<Value>) {
        statement.bind_integer(parameter, static_cast<int64_t>(value));
    } else if constexpr (std::is_same_v<Value, std::string>) {
        statement.bind_text(parameter, value);
    } else if (value.has_value()) {
        bind_field(statement, parameter, *value);
    } else {
        statement.bind_null(parameter);
    }
}

template <class Value>
void read_field(const Statement& statement, int column, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
        const auto names = stored_names(value);
        const auto name = std::find(names.begin(), names.end(), statement.bytes(column));
        if (name == names.end()) throw Error("a field has an unknown value");
        value = static_cast<Value>(name - names.begin());
    } else if constexpr (std::is_integral_v<Value>) {
        value = static_cast<Value>(statement.integer(column));
    } else if constexpr (std::is_same_v<Value, std::string>) {
        value = statement.bytes(column);
    } else if (!statement.is_null(column)) {
        read_field(statement, column, value.emplace());
    }
}

template <class Row>
void create_table(Database& database) {
    std::string sql = std::string("CREATE TABLE ") + Schema<Row>::kTable + "(id INTEGER PRIMARY KEY";
    Schema<Row>::fields([&]<class Value>(const char* name, Value Row::*) {
        const bool is_text = std::is_enum_v<Value> || std::is_same_v<Value, std::string>;
        sql.append(", ").append(name).append(is_text ? " TEXT" : " INTEGER");
    });
    database.execute(sql + ")");
}

template <class Row>
Statement prepare_put(Database& database) {
    std::string sql = std::string("INSERT OR REPLACE INTO ") + Schema<Row>::kTable + " VALUES(?";
    Schema<Row>::fields([&](const char*, auto) { sql += ", ?"; });
    return database.prepare(sql + ")");
}

template <class Row>
void put_row(Statement& put, int64_t id, const Row& row) {
    int parameter = 1;
    put.bind_integer(parameter, id);
    Schema<Row>::fields([&](const char*, auto member) { bind_field(put, ++parameter, row.*member); });
    put.step();
}

template <class Row>
std::vector<Row> read_table(Database& database) {
    // With no ORDER BY, which a foreign table could make sort without bound. The order is checked instead.
    std::string sql = "SELECT id";
    Schema<Row>::fields([&](const char* name, auto) { sql.append(", ").append(name); });
    Statement select = database.prepare(sql + " FROM " + Schema<Row>::kTable);
    std::vector<Row> rows;
    while (select.step()) {
        if (select.integer(0) != static_cast<int64_t>(rows.size())) {
            throw Error(std::string("rows are missing from ") + Schema<Row>::kTable);
        }
        Row& row = rows.emplace_back();
        int column = 0;
        Schema<Row>::fields([&]<class Value>(const char*, Value Row::*member) {
            read_field(select, ++column, row.*member);
            if constexpr (std::is_same_v<Value, std::string>) database.count_text((row.*member).size());
        });
    }
    return rows;
}

}  // namespace sepia::result
