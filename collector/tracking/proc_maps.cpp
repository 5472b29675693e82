#include "collector/tracking/proc_maps.h"

#include <sys/sysmacros.h>

#include "common/text/split.h"

namespace sepia::collector {
namespace {

using text::take_until;

// "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH"
std::optional<MappingRecord> parse_mapping(std::string_view line, bool only_executable) {
    const auto hex = [&](char end) { return text::parse_integer<uint64_t>(take_until(line, end), 16); };
    const auto start = hex('-');
    const auto end = hex(' ');
    const std::string_view permissions = take_until(line, ' ');
    if (!start || !end || *end <= *start || permissions.size() != 4 ||
        (only_executable && permissions[2] != 'x'))
        return std::nullopt;
    const auto offset = hex(' ');
    const auto major = hex(':');
    const auto minor = hex(' ');
    const auto inode = text::parse_integer<uint64_t>(take_until(line, ' '));
    if (!offset || !major || !minor || !inode) return std::nullopt;
    std::string path(line.substr(std::min(line.find_first_not_of(' '), line.size())));
    for (size_t at = 0; (at = path.find("\\012", at)) != std::string::npos;) path.erase(at, 3)[at] = '\n';
    return MappingRecord{*start, *end - *start, FileOffset{*offset}, makedev(*major, *minor), *inode,
                         0,      path};
}

std::vector<MappingRecord> parse_mappings(std::string_view maps, bool only_executable) {
    std::vector<MappingRecord> mappings;
    while (!maps.empty()) {
        if (auto mapping = parse_mapping(take_until(maps, '\n'), only_executable))
            mappings.push_back(std::move(*mapping));
    }
    return mappings;
}

}  // namespace

std::vector<MappingRecord> executable_mappings(std::string_view maps) {
    return parse_mappings(maps, true);
}

std::vector<MappingRecord> all_mappings(std::string_view maps) {
    return parse_mappings(maps, false);
}

}  // namespace sepia::collector
