#include "common/result/chunk_stream.h"

#include <fmt/format.h>

namespace sepia::result {

void insert_chunk(Database& database, const char* kind, size_t first_row, size_t rows,
                  std::string_view bytes) {
    Statement insert =
        database.prepare("INSERT INTO chunks(kind, first_row, row_count, data) VALUES(?, ?, ?, ?)");
    insert.bind_text(1, kind);
    insert.bind_integer(2, static_cast<int64_t>(first_row));
    insert.bind_integer(3, static_cast<int64_t>(rows));
    insert.bind_blob(4, bytes);
    insert.step();
}

void delete_chunks(Database& database, const char* kind, size_t from_row) {
    database.execute(fmt::format("DELETE FROM chunks WHERE kind = '{}' AND first_row >= {}", kind, from_row));
}

}  // namespace sepia::result
