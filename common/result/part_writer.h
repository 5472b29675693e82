// Writes a part: bit by bit while collecting, whole, or its symbols anew.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "common/result/chunk_stream.h"
#include "common/result/part.h"
#include "common/result/part_in_memory.h"
#include "common/result/schema.h"
#include "common/result/table.h"

namespace sepia::result {

enum class Readers : uint8_t { anyone, owner };  // The umask applies too.

// Belongs to one thread at a time. A failed write throws Error and leaves the file as of the last commit.
class PartWriter {
public:
    // Never overwrites. The file is a valid, empty part from here on. With no path, the part stays in memory.
    PartWriter(const std::string& path, const Run& run, Readers readers = Readers::anyone);
    PartWriter(const PartWriter&) = delete;
    PartWriter& operator=(const PartWriter&) = delete;

    // Adds or replaces a row of a table of SQL. Ids leave no gaps; kNoFile and kNoLabel are there from the
    // start.
    template <class Row>
    void put(uint32_t id, const Row& row) {
        if (in_memory_) return put_in_memory(*in_memory_, id, row);
        try {
            auto put = puts_.find(Schema<Row>::kTable);
            if (put == puts_.end())
                put = puts_.emplace(Schema<Row>::kTable, prepare_put<Row>(*database_)).first;
            put_row(put->second, id, row);
        } catch (const DatabaseError& error) {
            throw_cannot_write(error);
        }
    }

    void put(const Run& run) { put(0, run); }

    // Ids follow the order of appending; the stack roots are there from the start.
    template <class Rows, StoredInChunks Row = typename Rows::value_type>
    void append(const Rows& rows) {
        if (rows.empty()) return;
        if (in_memory_) return append_in_memory<Row>(*in_memory_, rows);
        std::unique_ptr<AnyChunkStream>& any = streams_[Schema<Row>::kChunkKind];
        if (!any) any = std::make_unique<ChunkStream<Row>>();
        auto& stream = static_cast<ChunkStream<Row>&>(*any);
        try {
            if constexpr (std::is_same_v<Row, Sample>) {
                stream.append_or_store(*database_, rows);
            } else {
                stream.append(*database_, rows);
            }
        } catch (const DatabaseError& error) {
            throw_cannot_write(error);
        }
    }

    // One that is encoded already. `kind` is a constant.
    void append_chunk(const char* kind, const Chunk& chunk);

    // Makes all so far survive a kill. While a reader holds the file, that is left to the next commit.
    void commit();

    // The last commit: waits for readers, and packs the small chunks.
    void finish();

    // All so far, where there is no file.
    const std::optional<Part>& in_memory() const { return in_memory_; }

private:
    [[noreturn]] void throw_cannot_write(const DatabaseError& error) const;

    std::string path_;
    std::optional<Part> in_memory_;
    std::optional<Database> database_;
    std::map<std::string_view, Statement> puts_;                           // By table.
    std::map<std::string_view, std::unique_ptr<AnyChunkStream>> streams_;  // By kind.
    std::map<std::string_view, uint64_t> encoded_rows_;                    // Likewise.
};

// Never overwrites.
void write_part(const std::string& path, const Part& part, Readers readers = Readers::anyone);

// In one transaction, replaces the run, modules, files, functions, source frames, locations and totals in
// the file at `part.path`. `changed_functions` lists those that differ from when the part was read.
void rewrite_symbols(const Part& part, std::span<const FunctionTotal> functions,
                     std::span<const ThreadTotal> threads,
                     std::optional<std::span<const FunctionId>> changed_functions = std::nullopt);

// Adds `part.feature_chunks`, none of whose kinds the file at `part.path` has, with the notes, functions and
// locations that came with them.
void add_feature_tables(const Part& part);

// The totals alone, unless the file has been finalized, which adds them.
void write_totals(const std::string& path, std::span<const FunctionTotal> functions,
                  std::span<const ThreadTotal> threads);

// The collector's CPU time is known only after finalizing.
void rewrite_collector_time(const std::string& path, Nanoseconds time);

}  // namespace sepia::result
