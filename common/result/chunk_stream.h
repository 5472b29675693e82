// Appends rows to a table that is stored in chunks.
#pragma once

#include <utility>

#include "common/result/chunk.h"
#include "common/result/database.h"

namespace sepia::result {

// Each commit adds a small chunk. Once they hold this many rows they become one, which compresses better.
inline constexpr size_t kPackedRows = 32768;

void insert_chunk(Database& database, const char* kind, size_t first_row, size_t rows,
                  std::string_view bytes);
void delete_chunks(Database& database, const char* kind, size_t from_row);

class AnyChunkStream {
public:
    virtual ~AnyChunkStream() = default;

    // Stores the rows that are not stored yet.
    virtual void save(Database& database) = 0;

    // Likewise, and makes one chunk of the small ones.
    virtual void pack(Database& database) = 0;
};

template <class Row>
class ChunkStream final : public AnyChunkStream {
public:
    void append(Database& database, std::span<const Row> rows) {
        while (!rows.empty()) {
            const auto taken = rows.first(std::min(rows.size(), kPackedRows - unpacked_.size()));
            unpacked_.insert(unpacked_.end(), taken.begin(), taken.end());
            rows = rows.subspan(taken.size());
            if (unpacked_.size() == kPackedRows) pack(database);
        }
    }

    // Rows that are many enough to compress well by themselves are neither copied nor encoded twice.
    void append_or_store(Database& database, std::span<const Row> rows) {
        if (rows.size() < kPackedRows / 32 || rows.size() > kMostChunkRows) return append(database, rows);
        pack(database);
        insert_chunk(database, Schema<Row>::kChunkKind, packed_, rows.size(), encode_chunk(rows));
        packed_ += rows.size();
    }

    void save(Database& database) override { store_unsaved(database, Compression::quick); }

    void pack(Database& database) override {
        if (saved_ > 0) delete_chunks(database, Schema<Row>::kChunkKind, packed_);
        saved_ = 0;
        store_unsaved(database, Compression::thorough);
        packed_ += std::exchange(saved_, 0);
        unpacked_.clear();
    }

private:
    void store_unsaved(Database& database, Compression compression) {
        const auto rows = std::span<const Row>(unpacked_).subspan(saved_);
        if (rows.empty()) return;
        insert_chunk(database, Schema<Row>::kChunkKind, packed_ + saved_, rows.size(),
                     encode_chunk(rows, compression));
        saved_ = unpacked_.size();
    }

    std::vector<Row> unpacked_;
    size_t packed_ = 0;  // Rows before those.
    size_t saved_ = 0;   // How many of those are in small chunks.
};

}  // namespace sepia::result
