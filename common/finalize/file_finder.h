// Finds the files that describe a module: its own, its debug file, and what dwz moved out of that.
#pragma once

#include <mutex>
#include <optional>

#include "common/result/rows.h"
#include "common/symbols/debug_files.h"
#include "common/symbols/debuginfod.h"
#include "common/symbols/search_index.h"

namespace sepia::finalize {

// Any thread may use it.
class FileFinder {
public:
    explicit FileFinder(std::vector<std::string> search_directories)
        : search_directories_(std::move(search_directories)) {}

    // The very program that ran: by build id, or by name, size and time where it has none. Null if not found.
    elf::SharedImage find_binary(const result::Module& module);

    // Looks in the usual places, then below the search directories, then asks debuginfod.
    elf::SharedImage find_debug_file(const symbols::DebugIdentity& wanted, const os::Descriptor* target_root);

    // The files of that name below the search directories.
    std::vector<std::string> find_named(const std::string& name) { return index().find("", name); }

    bool uses_network() const { return debuginfod_.enabled(); }

    // For when no thread is searching.
    std::vector<std::string> warnings() const;

private:
    const symbols::SearchIndex& index();

    std::vector<std::string> search_directories_;
    std::once_flag indexed_;
    std::optional<symbols::SearchIndex> index_;
    symbols::Debuginfod debuginfod_;
};

}  // namespace sepia::finalize
