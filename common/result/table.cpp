#include "common/result/table.h"

#include <fmt/format.h>

#include "common/text/split.h"

namespace sepia::result {

Statement declare_table(Database& database, const char* table, std::span<const ColumnDeclaration> columns) {
    const auto present = database.tables().find(table);
    std::string definitions, names, parameters;
    for (const auto& [name, is_text] : columns) {
        const std::string definition = fmt::format("{} {}", name, is_text ? "TEXT" : "INTEGER");
        if (present != database.tables().end() && !present->second.contains(name))
            database.execute(fmt::format("ALTER TABLE {} ADD COLUMN {}", table, definition));
        definitions += ", " + definition;
        names.append(", ").append(name);
        parameters += ", ?";
    }
    database.execute(
        fmt::format("CREATE TABLE IF NOT EXISTS {}(id INTEGER PRIMARY KEY{})", table, definitions));
    return database.prepare(
        fmt::format("INSERT OR REPLACE INTO {}(id{}) VALUES(?{})", table, names, parameters));
}

std::optional<Statement> select_table(Database& database, const char* table,
                                      std::span<const ColumnDeclaration> columns) {
    const auto present = database.tables().find(table);
    if (present == database.tables().end()) {
        if (database.query_integer(
                fmt::format("SELECT 1 FROM sqlite_schema WHERE lower(name) = '{}'", table)) != 0)
            throw Error(fmt::format("{} is not a plain table", table));
        return std::nullopt;
    }
    // With no ORDER BY, which a foreign table could make sort without bound. The order is checked instead.
    std::string sql = "SELECT id";
    for (const ColumnDeclaration& column : columns)
        sql.append(", ").append(present->second.contains(column.name) ? column.name : "NULL");
    return database.prepare(sql + " FROM " + table);
}

void bind_traits(Statement& statement, int parameter, Traits traits) {
    const auto names = stored_names(Trait{});
    std::vector<std::string> words;
    for (size_t index = 0; index < names.size(); ++index) {
        if (traits.has(static_cast<Trait>(index))) words.emplace_back(names[index]);
    }
    statement.bind_copy(parameter, text::join(words, " "));
}

Traits parse_traits(std::string_view stored) {
    const auto names = stored_names(Trait{});
    Traits traits;
    for (const auto& word : text::split(stored, ' ')) {
        if (const auto name = std::ranges::find(names, word); name != names.end())
            traits.add({static_cast<Trait>(name - names.begin())});
    }
    return traits;
}

}  // namespace sepia::result
