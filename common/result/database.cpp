#include "common/result/database.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sqlite3.h>
#include <sys/vfs.h>

#include <fmt/format.h>
#include <unistd.h>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::result {
namespace {

constexpr int kLargestValueBytes = 64 << 20;
constexpr int kDefaultPatienceMilliseconds = 30'000;

[[noreturn]] void throw_last_error(sqlite3* connection) {
    using Kind = DatabaseError::Kind;
    const int extended = sqlite3_extended_errcode(connection);
    const int primary = extended & 0xff;
    const int cause =
        primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN ? sqlite3_system_errno(connection) : 0;
    Kind kind = Kind::other;
    if (primary == SQLITE_BUSY) kind = Kind::busy;
    if (primary == SQLITE_NOTADB) kind = Kind::not_a_database;
    if (primary == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        kind = Kind::disk_full;
    if (extended == SQLITE_READONLY_ROLLBACK) kind = Kind::needs_rollback;
    throw DatabaseError(cause != 0 ? errno_text(cause) : sqlite3_errmsg(connection), kind);
}

// On network file systems locks may fail, or hang. A part has one writer, so it can do without them.
bool has_working_locks(const std::string& path) {
    const os::Descriptor file = os::open_for_reading(path);
    struct statfs system {};
    if (!file || ::fstatfs(file.get(), &system) != 0) return true;  // SQLite will say what is wrong.
    struct flock first_byte {
        .l_type = F_RDLCK, .l_len = 1
    };
    return system.f_type != NFS_SUPER_MAGIC &&
           (::fcntl(file.get(), F_SETLK, &first_byte) == 0 || errno == EAGAIN);
}

// `size` bytes at `offset`, or from the end where that is negative.
std::string bytes_of(const std::string& path, off_t offset, size_t size) {
    const os::Descriptor file = os::open_for_reading(path);
    std::string bytes(size, '\0');
    const off_t start = offset < 0 ? ::lseek(file.get(), offset, SEEK_END) : offset;
    return ::pread(file.get(), bytes.data(), size, start) == static_cast<ssize_t>(size) ? bytes : "";
}

// Rolling back such a journal deletes the file that it names, wherever that is (SQLite's file format, 3).
bool names_super_journal(const std::string& journal) {
    return bytes_of(journal, -8, 8) == "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
}

// Even reading a database in write-ahead mode would make two files beside it.
bool is_write_ahead(const std::string& path) {
    return bytes_of(path, 19, 1) == "\2";
}

std::string immutable_uri(const std::string& path) {
    std::string uri = "file:";
    for (const unsigned char byte : path) uri += fmt::format("%{:02x}", byte);
    return uri + "?immutable=1";
}

std::string quoted(std::string_view name) {
    std::string text = "'";
    for (const char letter : name) text.append(letter == '\'' ? 2 : 1, letter);
    return text + '\'';
}

}  // namespace

Statement::Statement(sqlite3* connection, const std::string& sql) : statement_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v3(connection, sql.c_str(), -1, SQLITE_PREPARE_NO_VTAB, &prepared, nullptr) !=
        SQLITE_OK) {
        throw_last_error(connection);
    }
    statement_.reset(prepared);
}

void Statement::bind_null(int parameter) {
    sqlite3_bind_null(statement_.get(), parameter);
}

void Statement::bind_integer(int parameter, int64_t value) {
    sqlite3_bind_int64(statement_.get(), parameter, value);
}

void Statement::bind_text(int parameter, std::string_view text) {
    sqlite3_bind_text64(statement_.get(), parameter, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
}

void Statement::bind_copy(int parameter, std::string_view text) {
    sqlite3_bind_text64(statement_.get(), parameter, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Statement::bind_blob(int parameter, std::string_view bytes) {
    sqlite3_bind_blob64(statement_.get(), parameter, bytes.data(), bytes.size(), SQLITE_STATIC);
}

bool Statement::step() {
    if (sqlite3_step(statement_.get()) == SQLITE_ROW) return true;
    if (sqlite3_reset(statement_.get()) != SQLITE_OK) throw_last_error(sqlite3_db_handle(statement_.get()));
    return false;
}

bool Statement::is_null(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

int64_t Statement::integer(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::string_view Statement::bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
    return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database(const std::string& path, Mode mode, const char* file_system)
    : connection_(nullptr, sqlite3_close_v2) {
    // Debian's SQLite would take a relative name that starts with "file:" for a URI.
    const std::string name = path.starts_with('/') ? path : "./" + path;
    const int flags = SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI |
                      (mode == Mode::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE);
    // SQLite looks for the journal beside the file that a link leads to.
    std::error_code ignored;
    if (mode == Mode::write &&
        names_super_journal(std::filesystem::canonical(name, ignored).string() + "-journal"))
        throw DatabaseError("its journal names another file, so Sepia did not write it",
                            DatabaseError::Kind::other);
    const bool is_immutable = mode == Mode::read && is_write_ahead(name);
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2((is_immutable ? immutable_uri(name) : name).c_str(), &opened, flags,
                        file_system != nullptr || has_working_locks(name) ? file_system : "unix-none");
    connection_.reset(opened);
    if (status != SQLITE_OK) throw_last_error(opened);

    sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    sqlite3_exec(opened, "PRAGMA ignore_check_constraints = ON", nullptr, nullptr, nullptr);
    sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, kLargestValueBytes);
    set_patience(kDefaultPatienceMilliseconds);
}

void Database::execute(const std::string& sql) {
    if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
        throw_last_error(connection_.get());
    }
}

int64_t Database::query_integer(const std::string& sql) {
    Statement statement = prepare(sql);
    return statement.step() ? statement.integer(0) : 0;
}

void Database::require_plain_tables() {
    constexpr int kNameField = 1;
    constexpr int kHiddenField = 6;  // Of table_xinfo: not 0 for a generated column.
    constexpr int kPartialField = 4;
    constexpr int64_t kExpression = -2;
    bool is_plain = true;
    tables_.clear();
    for (Statement tables = prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage != 0");
         tables.step();) {
        const std::string table = quoted(tables.bytes(0));
        Columns& names = tables_[text::lower_case(tables.bytes(0))];
        for (Statement columns = prepare("PRAGMA table_xinfo(" + table + ")"); columns.step();) {
            is_plain &= columns.integer(kHiddenField) == 0;
            names.insert(text::lower_case(columns.bytes(kNameField)));
        }
        for (Statement indexes = prepare("PRAGMA index_list(" + table + ")"); indexes.step();) {
            is_plain &= indexes.integer(kPartialField) == 0;
            for (Statement keys = prepare("PRAGMA index_info(" + quoted(indexes.bytes(1)) + ")");
                 keys.step();)
                is_plain &= keys.integer(1) != kExpression;
        }
    }
    if (!is_plain) throw Error("it has a generated column, or an index on an expression");
    text_left_ = query_integer("PRAGMA page_count") * query_integer("PRAGMA page_size");
}

void Database::count_text(size_t bytes) {
    if (bytes > text_left_) throw Error("its tables hold more text than the file has bytes");
    text_left_ -= bytes;
}

void Database::set_patience(int milliseconds) {
    sqlite3_busy_timeout(connection_.get(), milliseconds);
}

}  // namespace sepia::result
