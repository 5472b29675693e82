#include "common/result/part_writer.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>
#include <map>

#include "common/os/descriptor.h"
#include "common/result/chunk.h"
#include "common/result/table.h"

namespace sepia::result {
namespace {

// Each commit adds a small chunk. Once they hold this many rows they become one, which compresses better.
constexpr size_t kPackedRows = 32768;
constexpr int kLastCommitPatienceMilliseconds = 60'000;

template <class Action>
void writing(const std::string& path, Action action) {
    try {
        action();
    } catch (const DatabaseError& error) {
        const bool full = error.kind() == DatabaseError::Kind::disk_full;
        throw Error(
            fmt::format("cannot write {}: {}{}", path, error.what(),
                        full ? ". Free some space, or put the result on another disk with -r DIR." : ""));
    }
}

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

template <class Row>
class ChunkStream {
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

    void save(Database& database) {
        const auto rows = std::span<const Row>(unpacked_).subspan(saved_);
        if (rows.empty()) return;
        insert_chunk(database, Schema<Row>::kChunkKind, packed_ + saved_, rows.size(), encode_chunk(rows));
        saved_ = unpacked_.size();
    }

    void pack(Database& database) {
        if (saved_ > 0) delete_chunks(database, Schema<Row>::kChunkKind, packed_);
        saved_ = 0;
        save(database);
        packed_ += std::exchange(saved_, 0);
        unpacked_.clear();
    }

private:
    std::vector<Row> unpacked_;
    size_t packed_ = 0;  // Rows before those.
    size_t saved_ = 0;   // How many of those are in small chunks.
};

template <class Row>
void replace_chunks(Database& database, std::span<const Row> rows) {
    delete_chunks(database, Schema<Row>::kChunkKind, 0);
    ChunkStream<Row> stream;
    stream.append(database, rows);
    stream.pack(database);
}

template <class Rows>
void replace_table(Database& database, const Rows& rows) {
    using Row = typename Rows::value_type;
    database.execute(std::string("DELETE FROM ") + Schema<Row>::kTable);
    Statement put = prepare_put<Row>(database);
    for (size_t id = 0; id < rows.size(); ++id) put_row(put, static_cast<int64_t>(id), rows[id]);
}

void replace_run(Database& database, const Run& run) {
    replace_table(database, std::span(&run, 1));
}

void replace_symbols(Database& database, const Part& part) {
    replace_run(database, part.run);
    replace_table(database, part.modules);
    replace_table(database, part.files);
    replace_table(database, part.functions);
    replace_chunks(database, std::span(part.source_frames).subspan(1));
    replace_chunks(database, std::span(part.locations));
}

// A rollback journal keeps committed data in the one file, and needs no shared memory. Syncing would
// guard against a power cut only, and would stall the target's own writes.
Database open_for_writing(const std::string& path) {
    Database database(path, Database::Mode::write);
    database.execute("PRAGMA synchronous = OFF; PRAGMA cache_spill = OFF");
    return database;
}

// Leaves a transaction open.
void create_schema(Database& database) {
    database.execute(fmt::format(
        "PRAGMA page_size = 2048; PRAGMA auto_vacuum = FULL; BEGIN;"
        "PRAGMA application_id = {}; PRAGMA user_version = {};"
        "CREATE TABLE chunks(id INTEGER PRIMARY KEY, kind TEXT, first_row INTEGER, row_count INTEGER,"
        " data BLOB, UNIQUE(kind, first_row))",
        kApplicationId, kFormatVersion));
    [&]<class... Rows>(Rows...) { (create_table<Rows>(database), ...); }(
        Run{}, Note{}, Event{}, Count{}, Process{}, Thread{}, ThreadTime{}, Module{}, File{}, Function{},
        Label{}, FunctionTotal{}, ThreadTotal{});
    database.execute(views_sql());
}

// Not every file system can rename without replacing, and not every one has links.
bool rename_unless_taken(const std::string& from, const std::string& to) {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
    if (errno == EEXIST) return false;
    if (::link(from.c_str(), to.c_str()) == 0) return ::unlink(from.c_str()) == 0;
    return errno != EEXIST && ::rename(from.c_str(), to.c_str()) == 0;
}

// It gets its name only once it is a part, so that neither a kill nor a reader meets half of one.
template <class Fill>
void create(const std::string& path, Readers readers, Fill fill) {
    const std::string draft = fmt::format("{}.new{}", path, ::getpid());
    if (!os::Descriptor(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               readers == Readers::owner ? 0600 : 0666)))
        throw_errno("cannot create " + path);
    try {
        Database database = open_for_writing(draft);
        database.execute("PRAGMA journal_mode = MEMORY");
        create_schema(database);
        fill(database);
        database.execute("COMMIT");
        if (!rename_unless_taken(draft, path)) throw_errno("cannot create " + path);
    } catch (const Error&) {
        ::unlink(draft.c_str());
        throw;
    }
}

}  // namespace

struct PartWriter::Tables {
    std::string path;
    Database database;
    std::map<std::string_view, Statement> puts;  // By table.
    ChunkStream<Location> locations;
    ChunkStream<StackNode> stacks;
    ChunkStream<Span> spans;
    ChunkStream<Sample> samples;
};

PartWriter::PartWriter(const std::string& path, const Run& run, Readers readers) {
    writing(path, [&] {
        const auto fill = [&](Database& database) {
            replace_run(database, run);
            replace_table(database, Part().files);
            replace_table(database, Part().labels);
        };
        create(path, readers, fill);
        tables_ = std::make_unique<Tables>(Tables{path, open_for_writing(path)});
        tables_->database.execute("BEGIN");
        tables_->database.set_patience(0);
    });
}

PartWriter::~PartWriter() = default;

template <class Row>
void PartWriter::put(uint32_t id, const Row& row) {
    writing(tables_->path, [&] {
        auto statement = tables_->puts.find(Schema<Row>::kTable);
        if (statement == tables_->puts.end()) {
            statement = tables_->puts.emplace(Schema<Row>::kTable, prepare_put<Row>(tables_->database)).first;
        }
        put_row(statement->second, id, row);
    });
}

template void PartWriter::put(uint32_t, const Note&);
template void PartWriter::put(uint32_t, const Event&);
template void PartWriter::put(uint32_t, const Count&);
template void PartWriter::put(uint32_t, const Process&);
template void PartWriter::put(uint32_t, const Thread&);
template void PartWriter::put(uint32_t, const ThreadTime&);
template void PartWriter::put(uint32_t, const Module&);
template void PartWriter::put(uint32_t, const File&);
template void PartWriter::put(uint32_t, const Function&);
template void PartWriter::put(uint32_t, const Label&);

void PartWriter::put(const Run& run) {
    put(0, run);
}

void PartWriter::append(std::span<const Location> locations) {
    writing(tables_->path, [&] { tables_->locations.append(tables_->database, locations); });
}

void PartWriter::append(std::span<const StackNode> stacks) {
    writing(tables_->path, [&] { tables_->stacks.append(tables_->database, stacks); });
}

void PartWriter::append(std::span<const Span> spans) {
    writing(tables_->path, [&] { tables_->spans.append(tables_->database, spans); });
}

void PartWriter::append(std::span<const Sample> samples) {
    writing(tables_->path, [&] { tables_->samples.append_or_store(tables_->database, samples); });
}

void PartWriter::commit() {
    writing(tables_->path, [&] {
        Database& database = tables_->database;
        tables_->locations.save(database);
        tables_->stacks.save(database);
        tables_->spans.save(database);
        tables_->samples.save(database);
        try {
            database.execute("COMMIT; BEGIN");
        } catch (const DatabaseError& error) {
            if (error.kind() != DatabaseError::Kind::busy) throw;
        }
    });
}

void PartWriter::finish() {
    writing(tables_->path, [&] {
        Database& database = tables_->database;
        tables_->locations.pack(database);
        tables_->stacks.pack(database);
        tables_->spans.pack(database);
        tables_->samples.pack(database);
        database.set_patience(kLastCommitPatienceMilliseconds);
        database.execute("COMMIT");
    });
}

void write_part(const std::string& path, const Part& part) {
    const auto fill = [&](Database& database) {
        replace_symbols(database, part);
        replace_table(database, part.notes);
        replace_table(database, part.events);
        replace_table(database, part.counts);
        replace_table(database, part.processes);
        replace_table(database, part.threads);
        replace_table(database, part.thread_times);
        replace_table(database, part.labels);
        replace_chunks(database, std::span(part.spans));
        replace_chunks(database, std::span(part.stacks).subspan(kStackRoots));
        size_t first_row = 0;
        for (const SampleChunk& chunk : part.sample_chunks) {
            insert_chunk(database, Schema<Sample>::kChunkKind, first_row, chunk.rows, chunk.bytes);
            first_row += chunk.rows;
        }
    };
    writing(path, [&] { create(path, Readers::anyone, fill); });
}

void rewrite_symbols(const Part& part, std::span<const FunctionTotal> functions,
                     std::span<const ThreadTotal> threads) {
    writing(part.path, [&] {
        Database database = open_for_writing(part.path);
        database.execute("BEGIN IMMEDIATE");
        replace_symbols(database, part);
        replace_table(database, functions);
        replace_table(database, threads);
        database.execute("COMMIT");
    });
}

void rewrite_collector_time(const std::string& path, Nanoseconds time) {
    writing(path,
            [&] { open_for_writing(path).execute(fmt::format("UPDATE run SET collector_ns = {}", time)); });
}

}  // namespace sepia::result
