// The files under data/, which are built into the program, and their format: "[kind name]" sections of
// "key = value" lines. An indented line continues a value, and '#' starts a comment line.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sepia::pmu {

struct DataFile {
    std::string_view path;  // From data/.
    std::string_view text;
};

struct Section {
    std::string kind;
    std::string name;
    std::vector<std::pair<std::string, std::string>> entries;

    // Empty where the key is absent.
    std::string value(std::string_view key) const;
};

std::span<const DataFile> data_files();

// Both throw Error.
std::vector<Section> parse_sections(const DataFile& file);
std::vector<Section> read_data_file(std::string_view path);

}  // namespace sepia::pmu
