#include "common/pmu/data_file.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

constexpr DataFile kDataFiles[] = {
#include "data_files.inc"
};

}  // namespace

std::span<const DataFile> data_files() {
    return kDataFiles;
}

std::string Section::value(std::string_view key) const {
    for (const auto& [name, text] : entries) {
        if (name == key) return text;
    }
    return "";
}

std::vector<Section> parse_sections(const DataFile& file) {
    std::vector<Section> sections;
    size_t number = 0;
    for (const std::string_view whole : text::lines(file.text)) {
        ++number;
        const std::string_view line = text::trim(whole);
        if (line.empty() || line.front() == '#') continue;
        const size_t equals = line.find('=');
        if (line.front() == '[' && line.back() == ']') {
            const std::string_view title = line.substr(1, line.size() - 2);
            const std::string_view kind = title.substr(0, title.find(' '));
            sections.push_back({std::string(kind), std::string(text::trim(title.substr(kind.size()))), {}});
        } else if (!sections.empty() && whole.front() == ' ' && !sections.back().entries.empty()) {
            sections.back().entries.back().second.append(" ").append(line);
        } else if (!sections.empty() && equals != std::string_view::npos) {
            sections.back().entries.emplace_back(text::trim(line.substr(0, equals)),
                                                 text::trim(line.substr(equals + 1)));
        } else {
            throw Error(
                fmt::format("data/{}, line {}: expected [section] or key = value", file.path, number));
        }
    }
    return sections;
}

std::vector<Section> read_data_file(std::string_view path) {
    for (const DataFile& file : kDataFiles) {
        if (file.path == path) return parse_sections(file);
    }
    throw Error(fmt::format("data/{} was not built into this program", path));
}

}  // namespace sepia::pmu
