#include "common/result/file_in_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace sepia::result {
namespace {

// In the header (SQLite's file format, 1.3). The page count there is valid only while the two are equal.
constexpr size_t kChangeCounter = 24;
constexpr size_t kVersionValidFor = 92;

struct OpenedFile {
    sqlite3_file base;
    const std::string* bytes;
};

const std::string& contents_of(sqlite3_file* file) {
    return *reinterpret_cast<OpenedFile*>(file)->bytes;
}

int read_from_memory(sqlite3_file* file, void* into, int size, sqlite3_int64 offset) {
    const std::string& bytes = contents_of(file);
    const size_t copied = bytes.copy(static_cast<char*>(into), size, std::min<size_t>(offset, bytes.size()));
    std::memset(static_cast<char*>(into) + copied, 0, size - copied);
    return copied == static_cast<size_t>(size) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

constexpr sqlite3_io_methods kMemoryMethods = {
    .iVersion = 1,
    .xClose = [](sqlite3_file*) { return SQLITE_OK; },
    .xRead = read_from_memory,
    .xWrite = [](sqlite3_file*, const void*, int, sqlite3_int64) { return SQLITE_READONLY; },
    .xTruncate = [](sqlite3_file*, sqlite3_int64) { return SQLITE_READONLY; },
    .xSync = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xFileSize =
        [](sqlite3_file* file, sqlite3_int64* size) {
            *size = static_cast<sqlite3_int64>(contents_of(file).size());
            return SQLITE_OK;
        },
    .xLock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock =
        [](sqlite3_file*, int* is_locked) {
            *is_locked = 0;
            return SQLITE_OK;
        },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 0; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return 0; },
};

}  // namespace

FileInMemory::FileInMemory() : name_(fmt::format("sepia-{}", fmt::ptr(this))) {
    const sqlite3_vfs& usual = *sqlite3_vfs_find(nullptr);
    system_.iVersion = 1;
    system_.mxPathname = usual.mxPathname;
    system_.xFullPathname = usual.xFullPathname;
    system_.xRandomness = usual.xRandomness;
    system_.xSleep = usual.xSleep;
    system_.xCurrentTime = usual.xCurrentTime;
    system_.zName = name_.c_str();
    system_.szOsFile = sizeof(OpenedFile);
    system_.pAppData = &bytes_;
    system_.xOpen = [](sqlite3_vfs* system, const char*, sqlite3_file* file, int flags, int* granted) {
        file->pMethods = nullptr;
        if ((flags & SQLITE_OPEN_MAIN_DB) == 0) return SQLITE_CANTOPEN;
        *reinterpret_cast<OpenedFile*>(file) = {{&kMemoryMethods},
                                                static_cast<std::string*>(system->pAppData)};
        if (granted != nullptr) *granted = flags;
        return SQLITE_OK;
    };
    system_.xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_IOERR_DELETE; };
    system_.xAccess = [](sqlite3_vfs*, const char*, int, int* exists) {
        *exists = 0;  // There is no journal.
        return SQLITE_OK;
    };
    sqlite3_vfs_register(&system_, 0);
}

FileInMemory::~FileInMemory() {
    sqlite3_vfs_unregister(&system_);
}

void FileInMemory::replace(std::string bytes) {
    bytes_ = std::move(bytes);
    // Two files may well have had as many commits.
    ++changes_;
    for (const size_t offset : {kChangeCounter, kVersionValidFor})
        std::memcpy(&bytes_[offset], &changes_, sizeof changes_);
}

}  // namespace sepia::result
