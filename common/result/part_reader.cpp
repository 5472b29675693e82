// read_part: loads a part, trusting nothing in it.
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "common/result/part.h"
#include "common/result/schema.h"
#include "common/result/table.h"
#include "common/result/table_loader.h"
#include "common/result/versions.h"
#include "common/text/shell.h"

namespace sepia::result {
namespace {

constexpr int kReadAttempts = 10;

Error foreign(const std::string& path) {
    return Error(path + " is not a Sepia result. Give -r a directory that 'collect' or 'sepia import' made.");
}

// Reads `file`, which is `path` or a copy of it. Nothing where a commit was cut short and `mode` cannot undo
// it.
std::optional<Part> read_file(const std::string& path, const std::string& file, uint64_t size,
                              Database::Mode mode) {
    Part part{.path = path};
    Provenance provenance;
    const auto unreadable = [&](const Error& error) {
        return is_later_release(provenance.release) ? too_new(path, provenance, error.what())
                                                    : damaged_part(path, error.what());
    };
    try {
        Database database(file, mode);
        database.execute("BEGIN");  // One snapshot, even while a collector writes.
        provenance = provenance_of(database);
        if (provenance.format_version >= kOldestFormatVersion && provenance.format_version <= kFormatVersion)
            TableLoader(database).load(size, part);
    } catch (const DatabaseError& error) {
        if (error.kind() == DatabaseError::Kind::needs_rollback) return std::nullopt;
        if (error.kind() == DatabaseError::Kind::not_a_database) throw foreign(path);
        if (error.kind() == DatabaseError::Kind::busy) {
            throw Error(path + " is locked by another program. Close that, and try again.");
        }
        throw unreadable(error);
    } catch (const Error& error) {
        throw unreadable(error);
    }
    if (provenance.format_version > kFormatVersion) throw too_new(path, provenance);
    if (provenance.format_version < kOldestFormatVersion) throw foreign(path);
    upgrade(part, provenance);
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
