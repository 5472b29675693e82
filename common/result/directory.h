// Result directories: making a new one, and finding the parts of an existing one.
#pragma once

#include <string>
#include <vector>

namespace sepia::result {

inline constexpr const char* kPartName = "result.db";

struct NewDirectory {
    std::string path;
    bool created = false;  // False for a directory that was there, without a result.

    std::string part_path() const { return path + "/" + kPartName; }
};

// Makes `requested`, or if that is empty the next free name such as r000hs. Throws Error where it holds a
// result already or cannot be written. Intervals may be added to other intervals.
NewDirectory create_directory(const std::string& requested, const std::string& suffix,
                              bool adds_intervals = false);

// Likewise, whatever it holds.
NewDirectory make_directory(const std::string& requested);

// result.db, or the result-NAME.db files of a result in several parts.
std::vector<std::string> parts_in(const std::string& directory);

// Takes back a result that never got any data. `part` is the path of its file, if that was made.
void discard(const NewDirectory& directory, const std::string& part);

// The part files of `result`, a directory or a part; if that is empty, of the newest result in the current
// directory. Throws Error where there is none.
std::vector<std::string> find_parts(const std::string& result);

}  // namespace sepia::result
