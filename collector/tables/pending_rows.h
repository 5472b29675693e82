// Rows of any declared tables, on their way from the resolving thread to the writing one.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "common/result/part_writer.h"

namespace sepia::collector {

class PendingRows {
public:
    // To a table that is stored in chunks.
    template <result::StoredInChunks Row>
    void append(const Row& row) {
        entries<Row>().push_back(row);
    }

    // Adds or replaces a row of a table of SQL. Ids leave no gaps.
    template <class Row>
    void put(uint32_t id, Row row) {
        entries<std::pair<uint32_t, Row>>().emplace_back(id, std::move(row));
    }

    // For a feature that encodes its chunks itself. `kind` is a constant.
    void append_chunk(const char* kind, result::Chunk chunk) { chunks_.emplace_back(kind, std::move(chunk)); }

    size_t size() const {
        size_t rows = chunks_.size();
        for (const auto& [key, table] : tables_) rows += table->size();
        return rows;
    }

    void write(result::PartWriter& writer) const {
        for (const auto& [key, table] : tables_) table->write(writer);
        for (const auto& [kind, chunk] : chunks_) writer.append_chunk(kind, chunk);
    }

private:
    struct AnyTable {
        virtual ~AnyTable() = default;
        virtual size_t size() const = 0;
        virtual void write(result::PartWriter& writer) const = 0;
    };

    template <class Entry>
    struct Table final : AnyTable {
        static constexpr char kKey = 0;  // Its address tells the types apart.

        size_t size() const override { return entries.size(); }
        void write(result::PartWriter& writer) const override {
            if constexpr (result::StoredInChunks<Entry>) {
                writer.append(entries);
            } else {
                for (const auto& [id, row] : entries) writer.put(id, row);
            }
        }

        std::vector<Entry> entries;
    };

    template <class Entry>
    std::vector<Entry>& entries() {
        for (const auto& [key, table] : tables_) {
            if (key == &Table<Entry>::kKey) return static_cast<Table<Entry>&>(*table).entries;
        }
        tables_.emplace_back(&Table<Entry>::kKey, std::make_unique<Table<Entry>>());
        return static_cast<Table<Entry>&>(*tables_.back().second).entries;
    }

    std::vector<std::pair<const char*, std::unique_ptr<AnyTable>>> tables_;
    std::vector<std::pair<const char*, result::Chunk>> chunks_;
};

}  // namespace sepia::collector
