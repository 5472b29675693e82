// Finds the text of a source file, and tells whether it is still the one that was compiled.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/result/code.h"

namespace sepia::finalize {

using PathPrefixes = std::vector<std::pair<std::string, std::string>>;  // As built, and as it is here.

struct WantedSource {
    std::string path;       // As it was built.
    std::string md5;        // Decides, where it is known.
    Nanoseconds built = 0;  // Else the time of its module does.
};

enum class SourceState : uint8_t { missing, too_large, as_built, newer, differs };

struct FoundSource {
    SourceState state = SourceState::missing;
    std::string path;
    Nanoseconds modified = 0;
    std::string text;
};

SourceState state_of(const WantedSource& wanted, std::string_view text, Nanoseconds modified);

class SourceFinder {
public:
    SourceFinder(std::vector<std::string> search_directories, PathPrefixes prefixes)
        : search_directories_(std::move(search_directories)), prefixes_(std::move(prefixes)) {}

    // By a prefix, at its path, then in and below the search directories: the first that is as it was built,
    // or else the first. It opens only regular files.
    FoundSource find(const WantedSource& wanted);

private:
    std::vector<std::string> in_search_directories(const std::string& path);

    std::vector<std::string> search_directories_;
    PathPrefixes prefixes_;
    std::optional<std::multimap<std::string, std::string>> by_name_;
};

// Copies the source files that a finalized part names into it. Adds warnings, each with its fix.
void embed_sources(const std::string& part_path, const std::vector<std::string>& search_directories,
                   const PathPrefixes& prefixes, std::vector<std::string>& warnings);

}  // namespace sepia::finalize
