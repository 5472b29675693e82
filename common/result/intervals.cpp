#include "common/result/intervals.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <vector>

#include "common/os/files.h"

namespace sepia::result {
namespace {
constexpr const char* kUpToSeconds = "result-%Y%m%dT%H%M%S.";
}

std::string interval_name(Nanoseconds realtime) {
    const auto seconds = static_cast<time_t>(realtime / kSecond);
    tm utc{};
    char start[64];
    std::strftime(start, sizeof start, kUpToSeconds, ::gmtime_r(&seconds, &utc));
    return fmt::format("{}{:03}Z.db", start, realtime % kSecond / kMillisecond);
}

std::optional<Nanoseconds> interval_start(const std::string& path) {
    const std::string name = os::base_name(path);
    tm utc{};
    const char* rest = ::strptime(name.c_str(), kUpToSeconds, &utc);
    if (rest == nullptr) return std::nullopt;
    const Nanoseconds start = ::timegm(&utc) * kSecond + std::strtoul(rest, nullptr, 10) * kMillisecond;
    return interval_name(start) == name ? std::optional(start) : std::nullopt;
}

void remove_oldest_intervals(const std::string& directory, uint64_t limit) {
    std::vector<std::pair<std::string, uint64_t>> intervals;
    uint64_t total = 0;
    for (const std::string& name : os::list_directory(directory)) {
        const std::string path = fmt::format("{}/{}", directory, name);
        struct stat status {};
        if (!interval_start(name) || ::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        intervals.emplace_back(path, status.st_size);
        total += status.st_size;
    }
    for (size_t oldest = 0; oldest + 1 < intervals.size() && total + intervals.back().second > limit;
         ++oldest) {
        const auto& [path, size] = intervals[oldest];
        ::unlink(path.c_str());
        ::unlink((path + "-journal").c_str());
        total -= size;
    }
}

}  // namespace sepia::result
