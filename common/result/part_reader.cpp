// read_part: loads a part, trusting nothing in it.
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "common/result/chunk.h"
#include "common/result/limits.h"
#include "common/result/part.h"
#include "common/result/table.h"
#include "common/text/shell.h"

namespace sepia::result {
namespace {

constexpr int kReadAttempts = 10;
constexpr uint64_t kSamplesWorthTotals = 200'000;

template <class Visit>
void for_each_chunk(Database& database, const char* kind, Visit visit) {
    Statement select =
        database.prepare(fmt::format("SELECT first_row, row_count, data FROM chunks INDEXED BY "
                                     "sqlite_autoindex_chunks_1 WHERE kind = '{}'",
                                     kind));
    for (uint64_t next_row = 0; select.step();) {
        const auto rows = static_cast<uint64_t>(select.integer(1));
        if (static_cast<uint64_t>(select.integer(0)) != next_row || rows > kMostChunkRows) {
            throw Error(fmt::format("a chunk of {} is missing or too large", kind));
        }
        database.count_text(select.bytes(2).size());
        visit(rows, select.bytes(2));
        next_row += rows;
    }
}

template <class Row>
void read_chunks(Database& database, uint64_t most_rows, std::vector<Row>& rows) {
    for_each_chunk(database, Schema<Row>::kChunkKind, [&](uint64_t count, std::string_view bytes) {
        if (rows.size() + count > most_rows) {
            throw Error(fmt::format("it claims more than {} {}", most_rows, Schema<Row>::kChunkKind));
        }
        decode_chunk(bytes, count, rows);
    });
}

// `sound(row, id)` must hold for each row from `first` on.
template <class Row, class Predicate>
void require_all(const char* table, const std::vector<Row>& rows, size_t first, Predicate sound) {
    for (size_t id = first; id < rows.size(); ++id) {
        if (!sound(rows[id], id)) throw Error(fmt::format("row {} of {} refers to nothing", id, table));
    }
}

void check_references(const Part& part) {
    if (part.files.empty() || part.labels.empty()) throw Error("a table lacks its first row");
    require_all("labels", part.labels, 1, [&](const Label& row, size_t id) { return row.outer < id; });
    require_all("spans", part.spans, 0, [&](const Span& row, size_t) {
        return row.label < part.labels.size() &&
               (row.thread == kEveryThread || row.thread < part.threads.size());
    });
    require_all("counts", part.counts, 0,
                [&](const Count& row, size_t) { return row.event < part.events.size(); });
    require_all("threads", part.threads, 0,
                [&](const Thread& row, size_t) { return row.process < part.processes.size(); });
    require_all("thread times", part.thread_times, 0,
                [&](const ThreadTime& row, size_t) { return row.thread < part.threads.size(); });
    require_all("functions", part.functions, 0, [&](const Function& row, size_t) {
        return row.module < part.modules.size() && row.file < part.files.size();
    });
    require_all("function totals", part.function_totals, 0, [&](const FunctionTotal& row, size_t) {
        return row.event < part.events.size() && row.function < part.functions.size();
    });
    require_all("source frames", part.source_frames, 1, [&](const SourceFrame& row, size_t id) {
        return row.function < part.functions.size() && row.file < part.files.size() && row.inlined_at < id;
    });
    require_all("locations", part.locations, 0, [&](const Location& row, size_t) {
        return row.module < part.modules.size() && row.function < part.functions.size() &&
               row.source < part.source_frames.size();
    });
    require_all("stacks", part.stacks, kStackRoots, [&](const StackNode& row, size_t id) {
        return is_stack_id(row.caller, id) && row.location < part.locations.size();
    });
}

// By row, the length of its chain. Rows below `first` end one.
template <class Row>
std::vector<uint16_t> depths_of(const char* what, const std::vector<Row>& rows, size_t first,
                                uint32_t Row::*outer) {
    std::vector<uint16_t> depths(rows.size());
    for (size_t id = first; id < rows.size(); ++id) {
        depths[id] = depths[rows[id].*outer] + 1;
        if (depths[id] > kDeepestChain)
            throw Error(fmt::format("it nests {} more than {} deep", what, kDeepestChain));
    }
    return depths;
}

void check_depths(const Part& part, uint64_t most_rows) {
    depths_of("calls", part.stacks, kStackRoots, &StackNode::caller);
    depths_of("labels", part.labels, 1, &Label::outer);
    const std::vector<uint16_t> inlined =
        depths_of("inlined calls", part.source_frames, 1, &SourceFrame::inlined_at);
    uint64_t frames = 0;
    for (const Location& location : part.locations) frames += inlined[location.source];
    if (frames > most_rows) throw Error(fmt::format("it claims more than {} inlined frames", most_rows));
}

void read_tables(Database& database, uint64_t file_size, Part& part) {
    database.require_plain_tables();
    const auto runs = read_table<Run>(database);
    if (runs.size() != 1) throw Error("it does not describe exactly one run");
    part.run = runs.front();
    part.notes = read_table<Note>(database);
    part.events = read_table<Event>(database);
    part.counts = read_table<Count>(database);
    part.processes = read_table<Process>(database);
    part.threads = read_table<Thread>(database);
    part.thread_times = read_table<ThreadTime>(database);
    part.modules = read_table<Module>(database);
    part.files = read_table<File>(database);
    part.functions = read_table<Function>(database);
    part.labels = read_table<Label>(database);

    const uint64_t most_rows = most_rows_in(file_size);
    read_chunks(database, most_rows, part.source_frames);
    read_chunks(database, most_rows, part.locations);
    read_chunks(database, most_rows, part.stacks);
    read_chunks(database, most_rows, part.spans);
    uint64_t samples = 0;
    for_each_chunk(database, Schema<Sample>::kChunkKind, [&](uint64_t rows, std::string_view bytes) {
        if ((samples += rows) > most_samples_in(file_size))
            throw Error(fmt::format("it claims more than {} samples", most_samples_in(file_size)));
        part.sample_chunks.push_back({rows, std::string(bytes)});
    });
    if (part.run.state == State::finalized && samples >= kSamplesWorthTotals)
        part.function_totals = read_table<FunctionTotal>(database);
    check_references(part);
    check_depths(part, most_rows);
    part.file_size = file_size;
}

Error foreign(const std::string& path) {
    return Error(path + " is not a Sepia result. Give -r a directory that 'collect' or 'sepia import' made.");
}

// Reads `file`, which is `path` or a copy of it. Nothing where a commit was cut short and `mode` cannot undo
// it.
std::optional<Part> read_file(const std::string& path, const std::string& file, uint64_t size,
                              Database::Mode mode) {
    Part part{.path = path};
    int64_t version = 0;
    try {
        Database database(file, mode);
        database.execute("BEGIN");  // One snapshot, even while a collector writes.
        if (database.query_integer("PRAGMA application_id") == kApplicationId) {
            version = database.query_integer("PRAGMA user_version");
        }
        if (version == kFormatVersion) read_tables(database, size, part);
    } catch (const DatabaseError& error) {
        if (error.kind() == DatabaseError::Kind::needs_rollback) return std::nullopt;
        if (error.kind() == DatabaseError::Kind::not_a_database) throw foreign(path);
        if (error.kind() == DatabaseError::Kind::busy) {
            throw Error(path + " is locked by another program. Close that, and try again.");
        }
        throw damaged_part(path, error.what());
    } catch (const Error& error) {
        throw damaged_part(path, error.what());
    }
    if (version > kFormatVersion) {
        throw Error(fmt::format("{} has format version {}, and this Sepia reads up to {}. Use a newer Sepia.",
                                path, version, kFormatVersion));
    }
    if (version != kFormatVersion) throw foreign(path);
    return part;
}

Part read_once(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) throw_errno("cannot read " + path);
    if (::access(path.c_str(), R_OK) != 0) {
        throw Error(
            fmt::format("cannot read {}: {}. A profile of the kernel or of other users is its owner's alone. "
                        "To take it over, run: sudo chown -R $USER {}",
                        path, errno_text(errno), text::shell_word(os::directory_name(path))));
    }
    if (!S_ISREG(status.st_mode)) throw foreign(path);
    const auto size = static_cast<uint64_t>(status.st_size);
    if (auto part = read_file(path, path, size, Database::Mode::read)) return std::move(*part);

    // The collector was killed within a commit. Undo that in a copy: the result may be on read-only media.
    const os::TemporaryDirectory scratch;
    for (const std::string suffix : {"", "-journal"}) {
        const std::string copy = scratch / ("part" + suffix);
        std::error_code failure;
        std::filesystem::copy_file(path + suffix, copy, failure);
        if (failure)
            throw Error(
                fmt::format("cannot copy {}{} to {}: {}", path, suffix, scratch.path(), failure.message()));
        ::chmod(copy.c_str(), 0600);
    }
    if (auto part = read_file(path, scratch / "part", size, Database::Mode::write)) return std::move(*part);
    throw damaged_part(path, "its journal cannot be rolled back");
}

std::pair<int64_t, bool> write_state(const std::string& path) {
    std::error_code ignored;
    return {std::filesystem::last_write_time(path, ignored).time_since_epoch().count(),
            os::exists(path + "-journal")};
}

}  // namespace

std::optional<Run> read_run(const std::string& path) {
    try {
        std::error_code ignored;
        if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
        Database database(path, Database::Mode::read);
        database.execute("BEGIN");
        database.require_plain_tables();
        if (std::vector<Run> runs = read_table<Run>(database); runs.size() == 1)
            return std::move(runs.front());
    } catch (const Error&) {
    }
    return std::nullopt;
}

Part read_part(const std::string& path) {
    // Where there are no file locks, a commit can tear a read.
    for (int attempt = 1;; ++attempt) {
        const auto before = write_state(path);
        try {
            return read_once(path);
        } catch (const Error&) {
            if (attempt == kReadAttempts || write_state(path) == before) throw;
        }
    }
}

}  // namespace sepia::result
