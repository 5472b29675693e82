// Owners of a SQLite connection and its statements.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "common/os/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sepia::result {

// What SQLite said, without the path: the caller knows what it was trying to do.
class DatabaseError : public Error {
public:
    enum class Kind { other, busy, disk_full, not_a_database, needs_rollback };

    DatabaseError(const std::string& message, Kind kind) : Error(message), kind_(kind) {}
    Kind kind() const { return kind_; }

private:
    Kind kind_;
};

class Statement {
public:
    Statement(sqlite3* connection, const std::string& sql);

    // Parameters count from 1. Text and blobs must outlive the step, but for a copy.
    void bind_null(int parameter);
    void bind_integer(int parameter, int64_t value);
    void bind_text(int parameter, std::string_view text);
    void bind_blob(int parameter, std::string_view bytes);
    void bind_copy(int parameter, std::string_view text);

    // True while there is a row. After the last, the statement can be bound and run again.
    bool step();

    // Columns count from 0.
    bool is_null(int column) const;
    int64_t integer(int column) const;
    std::string_view bytes(int column) const;

private:
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

// Runs none of the file's own views or triggers, since results come from other people.
class Database {
public:
    enum class Mode { read, write };

    Database(const std::string& path, Mode mode, const char* file_system = nullptr);  // One of SQLite's.

    void execute(const std::string& sql);
    Statement prepare(const std::string& sql) { return {connection_.get(), sql}; }
    int64_t query_integer(const std::string& sql);

    // Comes before any table is read. Throws Error where reading or writing one would evaluate an expression
    // of the file's own.
    void require_plain_tables();

    // By table, in lower case, as that call found them.
    using Columns = std::set<std::string, std::less<>>;
    const std::map<std::string, Columns, std::less<>>& tables() const { return tables_; }

    // How long to wait for another process's lock.
    void set_patience(int milliseconds);

    // Counts text that was read from tables. Throws Error beyond the file's size: a column's default value
    // could repeat without end.
    void count_text(size_t bytes);
    void allow_text(uint64_t file_size) { text_left_ = file_size; }

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
    std::map<std::string, Columns, std::less<>> tables_;
    uint64_t text_left_ = 0;
};

}  // namespace sepia::result
