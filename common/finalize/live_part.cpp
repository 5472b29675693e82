#include "common/finalize/live_part.h"

#include <sys/stat.h>

#include <thread>

#include "common/elf/image.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::finalize {
namespace {

// A collector commits at least once a second.
constexpr Nanoseconds kLongestPause = 1500 * kMillisecond;

// This also finds a collector that is stopped.
bool is_open_for_writing(const std::string& path) {
    struct stat part {};
    if (::stat(path.c_str(), &part) != 0) return false;
    for (const std::string& pid : os::list_directory("/proc")) {
        if (!text::parse_integer<uint32_t>(pid)) continue;
        const std::string directory = "/proc/" + pid + "/fd/";
        for (const std::string& number : os::list_directory(directory)) {
            const std::string link = directory + number;
            // The link's mode is the descriptor's. Its name is read first, as a stat can hang on a lost
            // mount.
            struct stat status {};
            char target[4096];
            const ssize_t size = ::readlink(link.c_str(), target, sizeof target);
            if (size <= 0 || !std::string_view(target, size).ends_with(os::base_name(path))) continue;
            if (::lstat(link.c_str(), &status) != 0 || (status.st_mode & S_IWUSR) == 0) continue;
            if (::stat(link.c_str(), &status) == 0 && status.st_dev == part.st_dev &&
                status.st_ino == part.st_ino) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace

bool is_being_written(const std::string& path) {
    if (is_open_for_writing(path)) return true;
    const elf::SharedImage file = elf::open_image(path);
    if (!file) return false;
    const Nanoseconds now = os::read_clock(CLOCK_REALTIME);
    const Nanoseconds age = now - std::min(now, file->modified());
    if (age < kLongestPause) std::this_thread::sleep_for(std::chrono::nanoseconds(kLongestPause - age));
    return file->overwritten();
}

}  // namespace sepia::finalize
