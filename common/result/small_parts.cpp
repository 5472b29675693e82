#include "common/result/small_parts.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/files.h"
#include "common/result/file_in_memory.h"
#include "common/result/table_loader.h"
#include "common/result/versions.h"

namespace sepia::result {
namespace {

constexpr off_t kLargestSmallPart = 512 << 10;

std::string first_bytes(const os::Descriptor& file, size_t size) {
    std::string bytes(size, '\0');
    return ::pread(file.get(), bytes.data(), size, 0) == static_cast<ssize_t>(size) ? bytes : "";
}

// Empty unless it is whole. A commit has a journal for as long as it writes, and changes the header. So no
// commit tore the bytes if there was no journal before or after, and the header stayed the same.
std::string bytes_at_rest(const std::string& path) {
    const os::Descriptor file = os::open_for_reading(path);
    if (!file) return "";
    const std::string header = first_bytes(file, FileInMemory::kHeaderBytes);
    const std::string journal = path + "-journal";
    struct stat status {};
    if (header.empty() || os::exists(journal) || ::fstat(file.get(), &status) != 0 ||
        status.st_size > kLargestSmallPart)
        return "";
    std::string bytes = first_bytes(file, status.st_size);
    const bool is_whole =
        !os::exists(journal) && bytes.starts_with(header) && first_bytes(file, header.size()) == header;
    return is_whole ? std::move(bytes) : "";
}

// All of the header but its counts of commits, pages and free pages (SQLite's file format, 1.3): the page
// size, the schema's cookie, the encoding, the format version and the application.
std::string settings_in(const std::string& bytes) {
    return bytes.substr(0, 24) + bytes.substr(40, 52);
}

// The journal of a link lies beside its target.
bool is_plain_file(const std::string& path) {
    struct stat status {};
    return ::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

// For the files with one header and one schema. What was checked of the first holds for them all.
struct SmallPartReader::Session {
    FileInMemory file;
    std::optional<Database> database;
    std::optional<TableLoader> loader;
    std::optional<Statement> begin, end, list_schema, find_traits;
    std::string settings, schema;

    Session(const std::string& path, const std::string& bytes) : settings(settings_in(bytes)) {
        file.replace(bytes);
        database.emplace(path, Database::Mode::read, file.file_system());
        if (provenance_of(*database).format_version != kFormatVersion) throw Error("it has another format");
        loader.emplace(*database);
        begin = database->prepare("BEGIN");
        end = database->prepare("COMMIT");
        list_schema = database->prepare("SELECT type, name, tbl_name, rootpage, sql FROM sqlite_schema");
        constexpr ColumnDeclaration kTraits[] = {{"traits", true}};
        find_traits = select_table(*database, "run", kTraits);
        schema = read_schema();
    }

    std::string read_schema() {
        constexpr int kColumns = 5;
        std::string text;
        while (list_schema->step()) {
            for (int column = 0; column < kColumns; ++column) {
                const std::string_view field = list_schema->bytes(column);
                text.append(std::to_string(field.size())).append(1, ' ').append(field);
            }
            if (text.size() > kLargestSmallPart) throw Error("its schema is larger than the file");
        }
        return text;
    }

    Part load(const std::string& path, std::string bytes) {
        const uint64_t size = bytes.size();
        file.replace(std::move(bytes));
        database->allow_text(size);
        begin->step();
        if (read_schema() != schema) throw Error("it has another schema");
        Part part{.path = path};
        loader->load(size, part);
        Provenance provenance{kFormatVersion, part.run.sepia_version};
        if (is_later_release(provenance.release)) throw Error("a later release wrote it");
        while (find_traits && find_traits->step()) provenance.has_traits = !find_traits->is_null(1);
        end->step();
        upgrade(part, provenance);
        return part;
    }
};

SmallPartReader::SmallPartReader() = default;
SmallPartReader::~SmallPartReader() = default;

std::optional<Part> SmallPartReader::read(const std::string& path) {
    std::string bytes = is_plain_file(path) ? bytes_at_rest(path) : "";
    constexpr size_t kReadVersion = 19;  // 2 in write-ahead mode, for which SQLite would need a second file.
    if (bytes.empty() || bytes[kReadVersion] != 1) return std::nullopt;
    try {
        if (!session_ || session_->settings != settings_in(bytes))
            session_ = std::make_unique<Session>(path, bytes);
        return session_->load(path, std::move(bytes));
    } catch (const Error&) {
        session_.reset();
        return std::nullopt;
    }
}

}  // namespace sepia::result
