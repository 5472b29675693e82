#include "common/symbols/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/target_root.h"
#include "common/text/split.h"

namespace sepia::symbols {
namespace {

constexpr size_t kMapBlock = 64 << 10;
constexpr size_t kBytesCompared = 256;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::optional<uint64_t> take_hex(std::string_view& line) {
    std::string_view word = line.substr(0, line.find_first_of(" \t"));
    line = text::trim(line.substr(word.size()));
    if (word.starts_with("0x") || word.starts_with("0X")) word.remove_prefix(2);
    return text::parse_integer<uint64_t>(word, 16);
}

}  // namespace

PerfMap::PerfMap(std::string path, const os::Descriptor* target_root, std::optional<uid_t> owner)
    : path_(std::move(path)), name_(target_root != nullptr ? os::base_name(path_) : path_), owner_(owner) {
    if (target_root == nullptr) return;
    directory_ = open_in_root(target_root, os::directory_name(path_), O_PATH | O_DIRECTORY);
    if (!directory_) name_.clear();
}

// Anyone can put a file in /tmp, so it is checked before it is opened, and again after.
os::Descriptor PerfMap::open_if_changed() {
    const int directory = directory_ ? directory_.get() : AT_FDCWD;
    struct stat status {};
    if (::fstatat(directory, name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return {};
    const decltype(version_) version{status.st_ino, status.st_size, status.st_ctim.tv_sec,
                                     status.st_ctim.tv_nsec};
    if (std::exchange(version_, version) == version) return {};

    const auto refusal = [&]() -> std::string {
        if (!S_ISREG(status.st_mode)) return "it is not a regular file";
        if (status.st_uid != ::geteuid() && status.st_uid != 0 && status.st_uid != owner_) {
            return "it belongs to another user";
        }
        return static_cast<uint64_t>(status.st_size) > kLargestFile ? "it is larger than 1 GiB" : "";
    };
    os::Descriptor file;
    std::string why = refusal();
    if (why.empty()) {
        file = os::Descriptor(
            ::openat(directory, name_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
        why = file && ::fstat(file.get(), &status) == 0 ? refusal() : errno_text(errno);
    }
    problem_ = why.empty() ? "" : path_ + " is not used: " + why;
    return why.empty() ? std::move(file) : os::Descriptor();
}

bool PerfMap::continues(const os::Descriptor& file) const {
    std::string bytes(last_bytes_.size(), '\0');
    const ssize_t count = ::pread(file.get(), bytes.data(), bytes.size(), offset_ - bytes.size());
    return count == static_cast<ssize_t>(bytes.size()) && bytes == last_bytes_;
}

bool PerfMap::refresh() {
    const os::Descriptor file = open_if_changed();
    if (!file) return false;
    if (!continues(file)) {
        offset_ = 0;
        last_bytes_.clear();
        open_line_.clear();
        code_ = {};
        if (news_) news_->starts_over = true;
    }
    const uint64_t lines_before = lines_added_;
    char block[kMapBlock];
    ssize_t count = 0;
    while (offset_ < kLargestFile && (count = ::pread(file.get(), block, sizeof block, offset_)) > 0) {
        const std::string_view bytes(block, count);
        offset_ += bytes.size();
        last_bytes_ += bytes.substr(bytes.size() - std::min(bytes.size(), kBytesCompared));
        last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), kBytesCompared));
        take(bytes);
    }
    return lines_added_ != lines_before;
}

PerfMap::News PerfMap::take_news() {
    news_ = News{};
    refresh();
    return *std::exchange(news_, std::nullopt);
}

void PerfMap::finish() {
    refresh();
    take("\n");
}

void PerfMap::take(std::string_view bytes) {
    while (true) {
        const size_t end = bytes.find_first_of("\r\n");
        if (open_line_.size() <= kLongestLine) open_line_ += bytes.substr(0, end);
        if (end == std::string_view::npos) return;
        if (open_line_.size() <= kLongestLine) add_line(open_line_);
        open_line_.clear();
        bytes.remove_prefix(end + 1);
    }
}

void PerfMap::add_line(std::string_view line) {
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    line = text::trim(line);
    const std::optional<uint64_t> start = take_hex(line);
    const std::optional<uint64_t> size = take_hex(line);
    if (!start || !size || *start + *size <= *start) return;
    if (line.empty() || line.find('\0') != std::string_view::npos) return;

    if (news_) {
        news_->entries.push_back({*start, *size, std::string(line)});
    } else {
        code_.add({*start, *size, std::string(line)});
    }
    ++lines_added_;
}

}  // namespace sepia::symbols
