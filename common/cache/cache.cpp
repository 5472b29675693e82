#include "common/cache/cache.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <tuple>
#include <vector>

#include "common/os/files.h"

namespace sepia::cache {
namespace {

constexpr const char* kEntrySuffix = ".entry";
constexpr const char* kDraftSuffix = ".entry-draft";
constexpr time_t kLongestWrite = 60;
constexpr time_t kUseGrain = 3600;  // Noting each use would be a write in each run.

// Follows an entry's bytes. Nothing is synced, so after a power cut they may be anything.
struct Seal {
    uint64_t size = 0;
    uint64_t checksum = 0;

    bool operator==(const Seal&) const = default;
};

Seal seal_of(std::string_view bytes) {
    return {bytes.size(), libdeflate_crc32(0, bytes.data(), bytes.size())};
}

// The nodes of a job would all write at once to a shared home, and reading from there gains little.
bool is_on_local_disk(int directory) {
    // ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs, as statfs(2) lists them.
    constexpr uint32_t kTypes[] = {0xef53,     0x58465342, 0x9123683e, 0x01021994,
                                   0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e};
    struct statfs system {};
    return ::fstatfs(directory, &system) == 0 &&
           std::ranges::count(kTypes, static_cast<uint32_t>(system.f_type)) != 0;
}

// Under sudo, HOME may still be the user's: root must neither trust that cache, nor follow its links.
bool leads_through_strangers(const std::string& path) {
    const auto is_strangers = [](const struct stat& status) {
        return status.st_uid != 0 && status.st_uid != ::geteuid();
    };
    for (size_t end = 0; end != std::string::npos;) {
        end = path.find('/', end + 1);
        const std::string step = path.substr(0, end);
        struct stat status {};
        if (::lstat(step.c_str(), &status) != 0) return false;
        if (is_strangers(status) || ::stat(step.c_str(), &status) != 0 || is_strangers(status)) return true;
    }
    return false;
}

os::Descriptor open_own_directory(const std::string& path, bool creates) {
    if (leads_through_strangers(path)) return {};
    os::Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!directory && errno == ENOENT && creates && path.starts_with('/')) {
        const os::Descriptor parent = open_own_directory(os::directory_name(path), true);
        if (!parent) return {};
        ::mkdirat(parent.get(), os::base_name(path).c_str(), 0700);
        return open_own_directory(path, false);
    }
    struct stat status {};
    const bool is_own = ::fstat(directory.get(), &status) == 0 && status.st_uid == ::geteuid() &&
                        (status.st_mode & S_IWOTH) == 0 && is_on_local_disk(directory.get());
    return is_own ? std::move(directory) : os::Descriptor();
}

// It touches only files that it made, whatever directory it was given.
void make_room(int directory, const std::string& path, uint64_t room) {
    std::vector<std::tuple<time_t, uint64_t, std::string>> entries;
    uint64_t total = 0;
    for (std::string& name : os::list_directory(path)) {
        struct stat status {};
        if (::fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
        if (name.ends_with(kDraftSuffix) && status.st_mtime + kLongestWrite < ::time(nullptr))
            ::unlinkat(directory, name.c_str(), 0);
        if (!name.ends_with(kEntrySuffix)) continue;
        total += status.st_size;
        entries.emplace_back(status.st_mtime, status.st_size, std::move(name));
    }
    std::ranges::sort(entries);
    for (const auto& [used, size, name] : entries) {
        if (total <= room) break;
        ::unlinkat(directory, name.c_str(), 0);
        total -= size;
    }
}

}  // namespace

Cache Cache::of_user() {
    const auto setting = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string(value != nullptr ? value : "");
    };
    if (const std::string chosen = setting("SEPIA_CACHE"); !chosen.empty())
        return chosen.starts_with('/') ? Cache(chosen) : Cache();
    if (const std::string base = setting("XDG_CACHE_HOME"); base.starts_with('/'))
        return Cache(base + "/sepia/derived");
    const std::string home = setting("HOME");
    return home.starts_with('/') ? Cache(home + "/.cache/sepia/derived") : Cache();
}

std::optional<Entry> Cache::find(const std::string& key) const {
    if (directory_.empty()) return std::nullopt;
    const os::Descriptor file(::openat(open_own_directory(directory_, false).get(),
                                       (key + kEntrySuffix).c_str(),
                                       O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    if (::fstat(file.get(), &status) != 0 || status.st_uid != ::geteuid() ||
        status.st_size < off_t{sizeof(Seal)})
        return std::nullopt;
    // An entry is only ever replaced, and never written to, so the mapping stays whole.
    Entry entry{{file.get(), static_cast<size_t>(status.st_size), PROT_READ, MAP_PRIVATE | MAP_POPULATE}};
    if (!entry.memory) return std::nullopt;
    entry.bytes = {reinterpret_cast<const char*>(entry.memory.data()), entry.memory.size() - sizeof(Seal)};
    Seal seal;
    std::memcpy(&seal, entry.memory.data() + entry.bytes.size(), sizeof seal);
    if (seal != seal_of(entry.bytes)) return std::nullopt;
    if (status.st_mtime + kUseGrain < ::time(nullptr)) ::futimens(file.get(), nullptr);
    return entry;
}

void Cache::store(const std::string& key, std::string_view bytes) const {
    const uint64_t size = bytes.size() + sizeof(Seal);
    rlimit largest_file{};
    ::getrlimit(RLIMIT_FSIZE, &largest_file);
    if (size > limit_ / 4 || size > largest_file.rlim_cur) return;
    const os::Descriptor directory = open_own_directory(directory_, true);
    if (!directory) return;
    make_room(directory.get(), directory_, limit_ - size);

    // Of several runs that want to store the same, one does.
    const std::string draft = key + kDraftSuffix;
    const os::Descriptor file(
        ::openat(directory.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return;
    const Seal seal = seal_of(bytes);
    if (!os::write_all(file.get(), bytes) ||
        !os::write_all(file.get(), {reinterpret_cast<const char*>(&seal), sizeof seal}) ||
        ::renameat(directory.get(), draft.c_str(), directory.get(), (key + kEntrySuffix).c_str()) != 0)
        ::unlinkat(directory.get(), draft.c_str(), 0);
}

}  // namespace sepia::cache
