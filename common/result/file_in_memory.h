// A file system for SQLite with one read-only file, whose bytes may be replaced between transactions.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <string>

namespace sepia::result {

// A connection takes new bytes for the commit of another process: it drops its cached pages, and keeps its
// parsed schema and its statements. So the caller must check that the schema is the same.
class FileInMemory {
public:
    static constexpr size_t kHeaderBytes = 100;

    FileInMemory();
    FileInMemory(const FileInMemory&) = delete;
    FileInMemory& operator=(const FileInMemory&) = delete;
    ~FileInMemory();

    // For Database. Any path opens the one file.
    const char* file_system() const { return name_.c_str(); }

    // `bytes` has at least a header.
    void replace(std::string bytes);

private:
    std::string name_;
    std::string bytes_;
    uint32_t changes_ = 0;
    sqlite3_vfs system_{};
};

}  // namespace sepia::result
