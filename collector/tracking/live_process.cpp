#include "collector/tracking/live_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>

#include "collector/tracking/proc_maps.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/process_memory.h"
#include "common/os/processes.h"
#include "common/text/split.h"

namespace sepia::collector::live {
namespace {

constexpr std::string_view kDeleted = " (deleted)";
constexpr uint64_t kPage = 4096;

std::string proc_path(uint32_t tid, std::string_view entry) {
    return fmt::format("/proc/{}/{}", tid, entry);
}

std::string read_proc(uint32_t tid, std::string_view entry) {
    return os::read_file(proc_path(tid, entry)).value_or("");
}

// Devices are not compared: overlayfs and btrfs give stat another one than the mapping has. The generation
// tells a rebuilt file from the deleted one whose inode number it took.
os::Descriptor open_if_same(const std::string& path, const MappingRecord& mapping, int& open_error) {
    struct stat status {};
    const auto matches = [&] { return S_ISREG(status.st_mode) && status.st_ino == mapping.inode; };
    if (::stat(path.c_str(), &status) != 0 || !matches()) return {};
    os::Descriptor file = os::open_for_reading(path);
    if (!file) open_error = errno;
    if (!file || ::fstat(file.get(), &status) != 0 || !matches()) return {};

    long generation = 0;
    const bool known = mapping.generation != 0 && ::ioctl(file.get(), FS_IOC_GETVERSION, &generation) == 0;
    if (known && static_cast<uint32_t>(generation) != static_cast<uint32_t>(mapping.generation)) return {};
    return file;
}

std::string view_key(const std::string& process_directory) {
    struct stat mounts {};
    struct stat root {};
    if (::stat((process_directory + "ns/mnt").c_str(), &mounts) != 0 ||
        ::stat((process_directory + "root/").c_str(), &root) != 0) {
        return "";
    }
    return fmt::format("{}:{}:{}", mounts.st_ino, root.st_dev, root.st_ino);
}

}  // namespace

std::string mapped_path(const MappingRecord& mapping) {
    const std::string& path = mapping.path;
    return path.ends_with(kDeleted) ? path.substr(0, path.size() - kDeleted.size()) : path;
}

os::Descriptor open_mapped_file(uint32_t tid, const MappingRecord& mapping, std::string& problem) {
    const std::string by_range =
        fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.start + mapping.length);
    int open_error = 0;
    // map_files needs CAP_SYS_ADMIN, and the others need the file, or the process, to be there still.
    for (const std::string& path : {proc_path(tid, "root" + mapping.path), mapping.path,
                                    proc_path(tid, "exe"), proc_path(tid, by_range)}) {
        if (os::Descriptor file = open_if_same(path, mapping, open_error)) return file;
    }
    if (mapping.path.ends_with(kDeleted)) {
        for (const std::string& number : os::list_directory(proc_path(tid, "fd"))) {
            if (os::Descriptor file = open_if_same(proc_path(tid, "fd/" + number), mapping, open_error))
                return file;
        }
    }
    problem = open_error != 0 ? "it could not be opened: " + errno_text(open_error)
                              : "it was deleted or replaced before it could be opened";
    return {};
}

std::string read_memory(uint32_t tid, RuntimeAddress start, size_t size) {
    std::string bytes(size, '\0');
    return os::copy_from_process(tid, start, bytes.data(), size) == size ? bytes : "";
}

void make_stack_copyable(uint32_t tid, RuntimeAddress start, RuntimeAddress end) {
    for (RuntimeAddress page = start & ~(kPage - 1); page < end; page += kPage) {
        if (read_memory(tid, page, 1).empty()) return;
    }
}

std::string foreign_root_key(uint32_t tid) {
    std::string key = view_key(proc_path(tid, ""));
    if (key == view_key("/proc/self/")) key.clear();
    return key;
}

os::Descriptor open_root(uint32_t tid) {
    return os::Descriptor(::open(proc_path(tid, "root").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

bool shares_our_mounts(uint32_t tid) {
    struct stat own {};
    struct stat other {};
    return ::stat("/proc/self/ns/mnt", &own) == 0 && ::stat(proc_path(tid, "ns/mnt").c_str(), &other) == 0 &&
           own.st_ino == other.st_ino;
}

std::optional<uint32_t> innermost_pid(uint32_t tid) {
    const std::string status = read_proc(tid, "status");
    for (const std::string_view line : text::lines(status)) {
        if (line.starts_with("NStgid:")) return text::parse_integer<uint32_t>(text::words(line).back());
    }
    return std::nullopt;
}

std::optional<uid_t> owner(uint32_t tid) {
    struct stat status {};
    return ::stat(proc_path(tid, "").c_str(), &status) == 0 ? std::optional(status.st_uid) : std::nullopt;
}

std::vector<MappingRecord> mappings(uint32_t tid) {
    return all_mappings(read_proc(tid, "maps"));
}

std::string cgroup(uint32_t tid) {
    const std::string groups = read_proc(tid, "cgroup");
    for (const std::string_view line : text::lines(groups)) {
        if (line.starts_with("0::")) return std::string(line.substr(3));
    }
    return "";
}

std::vector<TaskRecord> describe_process(uint32_t pid, Nanoseconds time) {
    const auto name_of = [](uint32_t tid) {
        const std::string line = read_proc(tid, "comm");
        return line.substr(0, line.size() - 1);
    };
    const std::vector<uint32_t> tids = os::threads_of(pid);
    if (tids.empty()) return {};
    std::vector<TaskRecord> records{{time, pid, pid, ExecRecord{name_of(pid)}}};
    for (const uint32_t tid : tids) {
        if (tid == pid) continue;
        records.push_back({time, pid, tid, ForkRecord{pid, pid}});
        records.push_back({time, pid, tid, NameRecord{name_of(tid)}});
    }
    for (const uint32_t tid : tids) {
        const std::string maps = read_proc(tid, "maps");
        for (MappingRecord& mapping : executable_mappings(maps))
            records.push_back({time, pid, tid, std::move(mapping)});
        if (!maps.empty()) break;
    }
    return records;
}

}  // namespace sepia::collector::live
