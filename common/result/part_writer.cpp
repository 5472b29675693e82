#include "common/result/part_writer.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdio>

#include "common/os/descriptor.h"
#include "common/os/sudo.h"
#include "common/result/versions.h"

namespace sepia::result {
namespace {

constexpr int kLastCommitPatienceMilliseconds = 60'000;

Error cannot_write(const std::string& path, const DatabaseError& error) {
    const bool full = error.kind() == DatabaseError::Kind::disk_full;
    return Error(
        fmt::format("cannot write {}: {}{}", path, error.what(),
                    full ? ". Free some space, or put the result on another disk with -r DIR." : ""));
}

template <class Action>
void writing(const std::string& path, Action action) {
    try {
        action();
    } catch (const DatabaseError& error) {
        throw cannot_write(path, error);
    }
}

template <class Row>
void replace_chunks(Database& database, std::span<const Row> rows) {
    delete_chunks(database, Schema<Row>::kChunkKind, 0);
    ChunkStream<Row> stream;
    stream.append(database, rows);
    stream.pack(database);
}

void insert_chunks(Database& database, const char* kind, const std::vector<Chunk>& chunks) {
    size_t first_row = 0;
    for (const Chunk& chunk : chunks)
        insert_chunk(database, kind, std::exchange(first_row, first_row + chunk.rows), chunk.rows,
                     chunk.bytes);
}

template <class Rows>
void replace_table(Database& database, const Rows& rows) {
    using Row = typename Rows::value_type;
    Statement put = prepare_put<Row>(database);
    database.execute(std::string("DELETE FROM ") + Schema<Row>::kTable);
    for (size_t id = 0; id < rows.size(); ++id) put_row(put, static_cast<int64_t>(id), rows[id]);
}

void replace_run(Database& database, const Run& run) {
    replace_table(database, std::span(&run, 1));
}

// Only finalizing renumbers functions, and another process may have done that since the part was read.
bool is_finalized(Database& database) {
    return database.query_integer("SELECT state = 'finalized' FROM run") != 0;
}

void update_functions(Database& database, const Part& part, std::span<const FunctionId> changed) {
    Statement put = prepare_put<Function>(database);
    database.execute(fmt::format("DELETE FROM functions WHERE id >= {}", part.functions.size()));
    for (const FunctionId id : changed) put_row(put, id, part.functions[id]);
}

void replace_symbols(Database& database, const Part& part,
                     std::optional<std::span<const FunctionId>> changed_functions) {
    if (changed_functions && !is_finalized(database)) {
        update_functions(database, part, *changed_functions);
    } else {
        replace_table(database, part.functions);
    }
    replace_run(database, part.run);
    replace_table(database, part.modules);
    replace_table(database, part.files);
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
    const Part blank;
    for_each_table(blank, [&]<class Row>(const std::vector<Row>&) { prepare_put<Row>(database); });
    prepare_put<Run>(database);
    prepare_put<FunctionTotal>(database);
    prepare_put<ThreadTotal>(database);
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
    os::Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               readers == Readers::owner ? 0600 : 0666));
    if (!file) throw_errno("cannot create " + path);
    os::give_to_sudo_user(file.get());
    file.close();  // Later, that would give up SQLite's locks.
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

PartWriter::PartWriter(const std::string& path, const Run& run, Readers readers) : path_(path) {
    if (path.empty()) {
        in_memory_.emplace().run = run;
        return;
    }
    writing(path, [&] {
        const auto fill = [&](Database& database) {
            replace_run(database, run);
            replace_table(database, Part().files);
            replace_table(database, Part().labels);
        };
        create(path, readers, fill);
        database_.emplace(open_for_writing(path));
        database_->execute("BEGIN");
        database_->set_patience(0);
    });
}

void PartWriter::throw_cannot_write(const DatabaseError& error) const {
    throw cannot_write(path_, error);
}

void PartWriter::append_chunk(const char* kind, const Chunk& chunk) {
    if (in_memory_) return;
    uint64_t& rows = encoded_rows_[kind];
    writing(path_, [&] { insert_chunk(*database_, kind, rows, chunk.rows, chunk.bytes); });
    rows += chunk.rows;
}

void PartWriter::commit() {
    if (in_memory_) return;
    writing(path_, [&] {
        for (const auto& [kind, stream] : streams_) stream->save(*database_);
        try {
            database_->execute("COMMIT; BEGIN");
        } catch (const DatabaseError& error) {
            if (error.kind() != DatabaseError::Kind::busy) throw;
        }
    });
}

void PartWriter::finish() {
    if (in_memory_) return;
    writing(path_, [&] {
        for (const auto& [kind, stream] : streams_) stream->pack(*database_);
        database_->set_patience(kLastCommitPatienceMilliseconds);
        database_->execute("COMMIT");
    });
}

void write_part(const std::string& path, const Part& part, Readers readers) {
    const auto fill = [&](Database& database) {
        replace_run(database, part.run);
        for_each_table(part, [&](const auto& rows) { replace_table(database, rows); });
        replace_chunks(database, std::span(part.source_frames).subspan(1));
        replace_chunks(database, std::span(part.locations));
        replace_chunks(database, std::span(part.spans));
        replace_chunks(database, std::span(part.stacks).subspan(kStackRoots));
        insert_chunks(database, Schema<Sample>::kChunkKind, part.sample_chunks);
        for (const auto& [kind, chunks] : part.feature_chunks) insert_chunks(database, kind.c_str(), chunks);
    };
    writing(path, [&] { create(path, readers, fill); });
}

void rewrite_symbols(const Part& part, std::span<const FunctionTotal> functions,
                     std::span<const ThreadTotal> threads,
                     std::optional<std::span<const FunctionId>> changed_functions) {
    writing(part.path, [&] {
        Database database = open_for_writing(part.path);
        database.execute("BEGIN IMMEDIATE");
        if (const Provenance provenance = provenance_of(database); is_later_release(provenance.release))
            throw too_new(part.path, provenance, "rewriting it would lose what only the newer one knows");
        replace_symbols(database, part, changed_functions);
        replace_table(database, functions);
        replace_table(database, threads);
        database.execute("COMMIT");
    });
}

void add_feature_tables(const Part& part) {
    writing(part.path, [&] {
        Database database = open_for_writing(part.path);
        database.set_patience(kLastCommitPatienceMilliseconds);
        database.execute("BEGIN IMMEDIATE");
        replace_symbols(database, part, std::nullopt);
        replace_table(database, part.notes);
        for (const auto& [kind, chunks] : part.feature_chunks) insert_chunks(database, kind.c_str(), chunks);
        database.execute("COMMIT");
    });
}

void write_totals(const std::string& path, std::span<const FunctionTotal> functions,
                  std::span<const ThreadTotal> threads) {
    writing(path, [&] {
        Database database = open_for_writing(path);
        database.execute("BEGIN IMMEDIATE");
        if (is_finalized(database)) return;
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
