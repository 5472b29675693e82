// Reads a table that a feature declares for itself. It needs no registering: see declaration.h.
#pragma once

#include <span>
#include <vector>

#include "common/result/chunk.h"
#include "common/result/limits.h"
#include "common/result/part.h"

namespace sepia::result {

// In the order of their appending; none where the part has no such table. Results come from other people, so
// the Schema must have `is_sound(row, part)`, which checks each id of a row. Throws Error for damage.
template <StoredInChunks Row>
std::vector<Row> read_rows(const Part& part) {
    std::vector<Row> rows;
    const auto chunks = part.feature_chunks.find(std::string_view(Schema<Row>::kChunkKind));
    if (chunks == part.feature_chunks.end()) return rows;
    try {
        for (const Chunk& chunk : chunks->second) {
            if (chunk.rows == 0 || chunk.rows > kMostChunkRows)
                throw Error("a chunk is missing or too large");
            if (part.file_size != 0 && rows.size() + chunk.rows > most_rows_in(part.file_size))
                throw Error("it claims more rows than a file of its size can hold");
            decode_chunk(chunk.bytes, chunk.rows, rows);
        }
        for (const Row& row : rows) {
            if (!Schema<Row>::is_sound(row, part)) throw Error("a row refers to nothing");
        }
    } catch (const Error& error) {
        throw damaged_part(part.path, "in " + chunks->first + ", " + error.what());
    }
    return rows;
}

// In memory alone.
template <StoredInChunks Row>
void replace_rows(std::span<const Row> rows, Part& part) {
    std::vector<Chunk>& chunks = part.feature_chunks[Schema<Row>::kChunkKind] = {};
    for (size_t start = 0; start < rows.size(); start += kMostChunkRows) {
        const std::span<const Row> some = rows.subspan(start, std::min(kMostChunkRows, rows.size() - start));
        chunks.push_back({some.size(), encode_chunk(some, Compression::quick)});
    }
}

}  // namespace sepia::result
