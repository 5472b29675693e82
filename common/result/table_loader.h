// Loads the tables of a part from an open database, trusting nothing in them.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "common/result/part.h"
#include "common/result/table.h"

namespace sepia::result {

// It compiles each statement once, however often it loads.
class TableLoader {
public:
    // After Database::require_plain_tables.
    explicit TableLoader(Database& database) : database_(database) {}

    // Throws Error without the path, and is then of no more use.
    void load(uint64_t file_size, Part& part);

private:
    template <class Row>
    std::vector<Row> rows_of(Origin origin = Origin::known_release);
    template <class Visit>
    void for_each_chunk(const char* kind, Visit visit);
    template <class Row>
    void load_chunks(uint64_t most_rows, std::vector<Row>& rows);
    void load_feature_chunks(Part& part);

    Database& database_;
    std::map<std::string_view, std::optional<Statement>> tables_;
    std::optional<Statement> chunks_;
    std::optional<Statement> feature_chunks_;
};

}  // namespace sepia::result
