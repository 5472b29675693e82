// Chunks: many rows as named columns of integers in one zstd frame. A reader skips the columns that it does
// not know, and takes those that are absent as zero.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/result/declaration.h"

namespace sepia::result {

inline constexpr size_t kMostChunkRows = 65536;

// A chunk that will soon be packed with others is not worth the entropy coding.
enum class Compression : uint8_t { thorough, quick };

class ChunkEncoder {
public:
    void add_column(std::string_view name, Coding coding, std::span<const uint64_t> values);
    std::string compress(Compression compression = Compression::thorough) const;

private:
    std::string plain_;
    std::vector<size_t> block_ends_;
};

// One column's values, some at a time. Throws Error on damage.
class ColumnReader {
public:
    ColumnReader(std::string_view body, size_t rows);

    bool is_constant() const { return coding_ == Coding::constant; }
    void read(std::span<uint64_t> values);

private:
    std::string_view rest_;
    Coding coding_ = Coding::constant;
    uint64_t base_ = 0;
    size_t rows_left_;
};

// Throws Error on a damaged chunk.
class ChunkDecoder {
public:
    ChunkDecoder(std::string_view compressed, size_t rows);

    // For that column alone. Where it is the first, the others are neither decompressed nor checked.
    ChunkDecoder(std::string_view compressed, size_t rows, std::string_view only_column);

    // All zero where it is absent.
    ColumnReader column(std::string_view name) const;

private:
    std::string plain_;
    size_t rows_;
};

template <class Row>
std::string encode_chunk(std::span<const Row> rows, Compression compression = Compression::thorough) {
    ChunkEncoder encoder;
    std::vector<uint64_t> values(rows.size());
    Schema<Row>::fields([&](const char* name, auto member, Coding coding) {
        for (size_t row = 0; row < rows.size(); ++row) values[row] = static_cast<uint64_t>(rows[row].*member);
        encoder.add_column(name, coding, values);
    });
    return encoder.compress(compression);
}

// Visits a few rows at a time, which stay in the CPU's cache, and in which constant columns are set once.
template <class Row, class Visit>
void visit_chunk(std::string_view compressed, size_t count, Visit visit) {
    constexpr size_t kRowsAtOnce = 256;
    const ChunkDecoder decoder(compressed, count);
    std::vector<ColumnReader> columns;
    Schema<Row>::fields([&](const char* name, auto, Coding) { columns.push_back(decoder.column(name)); });
    std::vector<Row> rows(std::min(count, kRowsAtOnce));
    std::vector<uint64_t> values(rows.size());
    for (size_t done = 0; done < count; done += rows.size()) {
        rows.resize(std::min(rows.size(), count - done));
        auto column = columns.begin();
        Schema<Row>::fields([&]<class Value>(const char*, Value Row::*member, Coding) {
            ColumnReader& reader = *column++;
            if (done != 0 && reader.is_constant()) return;
            reader.read(std::span(values).first(rows.size()));
            for (size_t row = 0; row < rows.size(); ++row)
                rows[row].*member = static_cast<Value>(values[row]);
        });
        visit(std::span<const Row>(rows));
    }
}

// Appends to `rows`.
template <class Row>
void decode_chunk(std::string_view compressed, size_t count, std::vector<Row>& rows) {
    visit_chunk<Row>(compressed, count, [&rows](std::span<const Row> more) {
        rows.insert(rows.end(), more.begin(), more.end());
    });
}

}  // namespace sepia::result
