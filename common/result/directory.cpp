#include "common/result/directory.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/result/intervals.h"
#include "common/result/part.h"
#include "common/text/split.h"

namespace sepia::result {
namespace {

Error cannot_create(const std::string& path, const std::string& why) {
    return Error(
        fmt::format("cannot create the result {}: {}. Name a writable directory with -r DIR.", path, why));
}

// One above the highest in use, so that names sort by age whatever their analysis.
unsigned next_number() {
    unsigned next = 0;
    for (const std::string& name : os::list_directory(".")) {
        if (name.size() < 6 || name.size() > 9 || name.front() != 'r') continue;
        const auto number = text::parse_integer<unsigned>(std::string_view(name).substr(1, name.size() - 3));
        if (number && std::isalpha(static_cast<unsigned char>(name[name.size() - 2])) != 0) {
            next = std::max(next, *number + 1);
        }
    }
    return next;
}

NewDirectory create_numbered(const std::string& suffix) {
    for (unsigned number = next_number();; ++number) {
        const std::string name = fmt::format("r{:03}{}", number, suffix);
        if (::mkdir(name.c_str(), 0777) == 0) return {name, true};
        if (errno != EEXIST) throw cannot_create(name, errno_text(errno));
    }
}

// By the time in the result, which copying and finalizing leave alone; by the file's where that is
// unreadable.
int64_t start_time(const std::string& part) {
    if (const auto run = read_run(part)) return static_cast<int64_t>(run->start_realtime);
    struct stat status {};
    return ::stat(part.c_str(), &status) == 0 ? status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec
                                              : 0;
}

std::vector<std::string> newest_result() {
    std::vector<std::string> newest;
    int64_t newest_start = INT64_MIN;
    std::vector<std::string> directories = os::list_directory(".");
    directories.emplace_back(".");
    for (const std::string& directory : directories) {
        auto parts = parts_in(directory);
        if (parts.empty()) continue;
        if (const int64_t start = start_time(parts.back()); start >= newest_start) {
            newest_start = start;
            newest = std::move(parts);
        }
    }
    if (newest.empty()) {
        throw Error(
            "there is no result in the current directory. Name one with -r DIR, or make one with: "
            "collect hotspots -- ./app");
    }
    return newest;
}

}  // namespace

std::vector<std::string> parts_in(const std::string& directory) {
    std::vector<std::string> parts;
    for (const std::string& name : os::list_directory(directory)) {
        if (name == kPartName || (name.starts_with("result-") && name.ends_with(".db"))) {
            parts.push_back(fmt::format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", name));
        }
    }
    return parts;
}

NewDirectory create_directory(const std::string& requested, const std::string& suffix, bool adds_intervals) {
    if (requested.empty()) return create_numbered(suffix);
    const auto is_in_the_way = [&](const std::string& part) {
        return !adds_intervals || !interval_start(part);
    };
    if (const auto parts = parts_in(requested); std::any_of(parts.begin(), parts.end(), is_in_the_way)) {
        throw Error(
            fmt::format("{} already holds a result, and a result is never overwritten. "
                        "Name another directory with -r DIR, or remove that one.",
                        requested));
    }
    return make_directory(requested);
}

NewDirectory make_directory(const std::string& requested) {
    if (os::exists(requested) && !os::is_directory(requested)) {
        throw cannot_create(requested, "a file of that name already exists");
    }
    std::error_code failure;
    const bool created = std::filesystem::create_directories(requested, failure);
    if (failure) throw cannot_create(requested, failure.message());
    if (::access(requested.c_str(), W_OK | X_OK) != 0) throw cannot_create(requested, errno_text(errno));
    return {requested, created};
}

void discard(const NewDirectory& directory, const std::string& part) {
    if (!part.empty()) {
        ::unlink(part.c_str());
        ::unlink((part + "-journal").c_str());
    }
    if (directory.created) ::rmdir(directory.path.c_str());
}

std::vector<std::string> find_parts(const std::string& result) {
    if (result.empty()) return newest_result();
    if (::access(result.c_str(), R_OK) != 0) {
        throw Error(fmt::format("cannot read the result {}: {}. Check the path given to -r.", result,
                                errno_text(errno)));
    }
    if (!os::is_directory(result)) return {result};
    auto parts = parts_in(result);
    if (parts.empty()) {
        throw Error(fmt::format("{} is not a Sepia result: it has no {}. Check the path given to -r.", result,
                                kPartName));
    }
    return parts;
}

}  // namespace sepia::result
