#include "collector/import/perf_data/local_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include <cstdlib>

#include "common/elf/elf_file.h"
#include "common/elf/notes.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::perf_data {
namespace {

constexpr size_t kLongestBuildIdText = 40;
constexpr size_t kMostNames = 5;
// Between the last sample and perf's last write, it reads the whole recording again.
constexpr Nanoseconds kTimeToFinish = 60 * kSecond;

Nanoseconds nanoseconds(const statx_timestamp& time) {
    return time.tv_sec * kSecond + time.tv_nsec;
}

std::optional<struct statx> status_of(const std::string& path) {
    struct statx status {};
    if (::statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
        return std::nullopt;
    return S_ISREG(status.stx_mode) ? std::optional(status) : std::nullopt;
}

// A file system may give a new file the number of one that was deleted.
bool is_other_generation(const MappingRecord& mapping) {
    long generation = 0;
    return mapping.generation != 0 &&
           ::ioctl(os::open_for_reading(mapping.path).get(), FS_IOC_GETVERSION, &generation) == 0 &&
           static_cast<uint32_t>(generation) != static_cast<uint32_t>(mapping.generation);
}

std::string running_kernel_build_id() {
    return elf::build_id_among(os::read_file("/sys/kernel/notes", 1 << 20).value_or(""), 4);
}

// A recording from a pipe is taken to be going on.
Nanoseconds end_of(const Recording& recording) {
    return recording.written != 0 ? recording.written : os::read_clock(CLOCK_REALTIME);
}

std::string listed(const std::set<std::string>& names) {
    std::vector<std::string> shown(names.begin(), names.end());
    if (shown.size() > kMostNames) {
        shown.resize(kMostNames);
        shown.back() = fmt::format("and {} more", names.size() - kMostNames + 1);
    }
    return text::join(shown, ", ");
}

}  // namespace

bool has_build_id(const elf::SharedImage& image, const std::string& build_id) {
    try {
        if (!image) return false;
        const elf::ElfFile file(image);
        // A debug file has the same build id, and no code.
        const auto is_hollow = [](const elf::Section& section) {
            return section.is_code() && section.header.sh_type == SHT_NOBITS;
        };
        return file.build_id().substr(0, kLongestBuildIdText) == build_id &&
               std::ranges::none_of(file.sections(), is_hollow);
    } catch (const Error&) {
        return false;
    }
}

LocalFiles::LocalFiles(const Recording& recording, std::vector<std::string> search_directories)
    : recording_(recording), search_directories_(std::move(search_directories)) {
    utsname system{};
    ::uname(&system);
    host_ = system.nodename;
    release_ = system.release;
}

const symbols::SearchIndex& LocalFiles::index() {
    return index_ ? *index_ : index_.emplace(search_directories_);
}

std::string LocalFiles::build_id_of(const std::string& path) const {
    const auto ids = recording_.build_ids.find(path);
    return ids != recording_.build_ids.end() && ids->second.size() == 1 ? *ids->second.begin() : "";
}

std::vector<std::string> LocalFiles::cached(const std::string& build_id, const std::string& kind) const {
    if (build_id.size() <= 2) return {};
    std::vector<std::string> caches = search_directories_;
    if (const char* chosen = std::getenv("PERF_BUILDID_DIR")) caches.emplace_back(chosen);
    if (const char* home = std::getenv("HOME")) caches.push_back(std::string(home) + "/.debug");
    std::vector<std::string> paths;
    for (const std::string& cache : caches) {
        const std::string link =
            fmt::format("{}/.build-id/{}/{}", cache, build_id.substr(0, 2), build_id.substr(2));
        paths.push_back(os::is_directory(link) ? fmt::format("{}/{}", link, kind)
                                               : link);  // The file, before 4.8.
    }
    return paths;
}

elf::SharedImage LocalFiles::find_by_build_id(const std::string& path, const std::string& build_id) {
    std::vector<std::string> candidates = cached(build_id, "elf");
    candidates.insert(candidates.begin(), path);
    for (const std::string& candidate : candidates) {
        if (auto image = elf::open_image(candidate); has_build_id(image, build_id)) return image;
    }
    for (const std::string& candidate : index().find(build_id, os::base_name(path))) {
        if (auto image = elf::open_image(candidate); has_build_id(image, build_id)) return image;
    }
    return nullptr;
}

// Empty where all that is known says that it is.
std::string LocalFiles::why_not_recorded_file(const MappingRecord& mapping) {
    if (!recording_.host.empty() && recording_.host != host_) return "is from another machine";
    const auto status = status_of(mapping.path);
    if (!status) return "no file is at its path";
    const bool is_same_inode = mapping.inode == status->stx_ino &&
                               mapping.device == makedev(status->stx_dev_major, status->stx_dev_minor);
    // Overlays and btrfs give stat another device than they give mappings.
    const bool is_same_machine =
        !recording_.host.empty() && (mapping.inode != 0 || recording_.kernel_release == release_);
    if (!is_same_inode && !is_same_machine) return "may be from another machine";
    // Not the time of its status: perf's cache makes hard links.
    const bool is_newer =
        std::max(nanoseconds(status->stx_mtime), nanoseconds(status->stx_btime)) > end_of(recording_);
    if (is_newer || (mapping.inode != 0 && mapping.inode != status->stx_ino) || is_other_generation(mapping))
        return "the file at its path has changed since";
    has_met_same_inode_ |= is_same_inode;
    return "";
}

elf::SharedImage LocalFiles::find_program(const MappingRecord& mapping, const std::string& build_id,
                                          std::string& problem) {
    if (!recording_.is_native()) {
        problem = std::string("it is not an ") + arch::kFamilyName + " program";
        return nullptr;
    }
    if (!build_id.empty()) {
        if (auto image = find_by_build_id(mapping.path, build_id)) return image;
        problem = "no file here has its build id";
        return nullptr;
    }
    const std::string name = os::base_name(mapping.path);
    const std::string why_not = why_not_recorded_file(mapping);
    if (auto image = why_not.empty() ? elf::open_image(mapping.path) : nullptr) {
        assumed_unchanged_.insert(name);
        return image;
    }
    // Not the file that was just found to have changed.
    const auto changed = why_not.ends_with("since") ? status_of(mapping.path) : std::nullopt;
    const std::vector<std::string> namesakes = index().find("", name);
    const auto found = namesakes.size() == 1 ? status_of(namesakes.front()) : std::nullopt;
    if (found && !(changed && changed->stx_ino == found->stx_ino)) {
        assumed_by_name_.insert(name);
        return elf::open_image(namesakes.front());
    }
    problem =
        "the recording gives no build id for it, and " + (why_not.empty() ? "it cannot be opened" : why_not);
    return nullptr;
}

std::string LocalFiles::find_jit_file(const std::string& path, uint64_t inode) {
    const std::string name = os::base_name(path);
    for (const std::string& directory : search_directories_) {
        std::string candidate = fmt::format("{}/{}", directory, name);
        if (!status_of(candidate)) continue;
        assumed_by_name_.insert(name);
        return candidate;
    }
    const auto status = status_of(path);
    if (!status || recording_.host != host_) return "";
    // Another process may have had the pid, before or since.
    const Nanoseconds end = end_of(recording_);
    const Nanoseconds modified = nanoseconds(status->stx_mtime);
    const Nanoseconds made =
        (status->stx_mask & STATX_BTIME) != 0 ? nanoseconds(status->stx_btime) : modified;
    const bool fits = made <= end && (inode != 0 ? inode == status->stx_ino
                                                 : modified + recording_.duration + kTimeToFinish >= end);
    (fits ? assumed_unchanged_ : refused_jit_files_).insert(name);
    return fits ? path : "";
}

bool LocalFiles::runs_same_kernel() {
    if (const std::string id = build_id_of(kKernelPath); !id.empty())
        return running_kernel_build_id().substr(0, kLongestBuildIdText) == id;
    const Nanoseconds booted = os::read_clock(CLOCK_REALTIME) - os::read_clock(CLOCK_BOOTTIME);
    const bool is_same_machine = recording_.host.empty()
                                     ? has_met_same_inode_
                                     : recording_.host == host_ && recording_.kernel_release == release_;
    if (!is_same_machine || end_of(recording_) < booted) return false;
    assumed_unchanged_.insert("the kernel");
    return true;
}

Notes LocalFiles::notes() const {
    Notes notes;
    if (!assumed_unchanged_.empty()) {
        notes.push_back(
            fmt::format("The recording gives no build id for {}. This machine's were assumed to be the "
                        "same, as their place and age fit.",
                        listed(assumed_unchanged_)));
    }
    if (!assumed_by_name_.empty()) {
        notes.push_back(
            fmt::format("The recording gives no build id for {}. The files of those names in "
                        "--search-dir were assumed to be the same; if not, their names are wrong.",
                        listed(assumed_by_name_)));
    }
    if (!refused_jit_files_.empty()) {
        notes.push_back(
            fmt::format("Not used, as not written during the recording: {}. If they are its own, import "
                        "again with their directory as --search-dir.",
                        listed(refused_jit_files_)));
    }
    return notes;
}

}  // namespace sepia::collector::perf_data
