#include "collector/backends/driver/mounted_path.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::driver {
namespace {

// mountinfo writes a space as \040. The root directory becomes empty, so that a path can follow.
std::string directory_from(std::string_view field) {
    std::string directory;
    for (size_t at = 0; at < field.size(); ++at) {
        const auto code =
            field[at] == '\\' ? text::parse_integer<uint8_t>(field.substr(at + 1, 3), 8) : std::nullopt;
        directory += code ? static_cast<char>(*code) : field[at];
        if (code) at += 3;
    }
    return directory == "/" ? "" : directory;
}

}  // namespace

std::string mounted_path(const MappingRecord& mapping) {
    const std::string device = fmt::format("{}:{}", major(mapping.device), minor(mapping.device));
    const std::string mounts = os::read_file("/proc/self/mountinfo").value_or("");
    for (const std::string_view line : text::lines(mounts)) {
        const auto fields = text::words(line);  // See proc_pid_mountinfo(5).
        if (fields.size() < 5 || fields[2] != device) continue;
        const std::string root = directory_from(fields[3]);
        if (!mapping.path.starts_with(root + "/")) continue;
        std::string path = directory_from(fields[4]) + mapping.path.substr(root.size());
        struct stat file {};
        if (::stat(path.c_str(), &file) == 0 && file.st_ino == mapping.inode) return path;
    }
    return mapping.path;
}

}  // namespace sepia::collector::driver
