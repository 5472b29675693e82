// Chunks: many rows as named columns of integers in one zstd frame. A reader skips the columns that it does
// not know, and takes those that are absent as zero.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/result/schema.h"

namespace sepia::result {

inline constexpr size_t kMostChunkRows = 65536;

class ChunkEncoder {
public:
    void add_column(std::string_view name, Coding coding, std::span<const uint64_t> values);
    std::string compress() const;

private:
    std::string plain_;
    std::vector<size_t> block_ends_;
};

// Throws Error on a damaged chunk.
class ChunkDecoder {
public:
    ChunkDecoder(std::string_view compressed, size_t rows);

    // Gives one value a row; false where the column is absent.
    bool read_column(std::string_view name, std::vector<uint64_t>& values) const;

private:
    std::string plain_;
    size_t rows_;
};

template <class Row>
std::string encode_chunk(std::span<const Row> rows) {
    ChunkEncoder encoder;
    std::vector<uint64_t> values(rows.size());
    Schema<Row>::fields([&](const char* name, auto member, Coding coding) {
        for (size_t row = 0; row < rows.size(); ++row) values[row] = static_cast<uint64_t>(rows[row].*member);
        encoder.add_column(name, coding, values);
    });
    return encoder.compress();
}

// Appends to `rows`.
template <class Row>
void decode_chunk(std::string_view compressed, size_t count, std::vector<Row>& rows) {
    const ChunkDecoder decoder(compressed, count);
    const size_t first = rows.size();
    rows.resize(first + count);
    std::vector<uint64_t> values;
    Schema<Row>::fields([&]<class Value>(const char* name, Value Row::*member, Coding) {
        if (!decoder.read_column(name, values)) {
            if (Row().*member == Value()) return;
            values.assign(count, 0);
        }
        for (size_t row = 0; row < count; ++row) rows[first + row].*member = static_cast<Value>(values[row]);
    });
}

}  // namespace sepia::result
