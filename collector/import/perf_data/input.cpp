#include "collector/import/perf_data/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/temporary_directory.h"

namespace sepia::collector::perf_data {
namespace {

// Small enough to stay in the CPU's cache.
constexpr size_t kBlock = 256 << 10;

}  // namespace

Input Input::open(const std::string& path) {
    os::Descriptor file(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!file) {
        throw Error("cannot read " + path + ": " + errno_text(errno) +
                    (errno == EACCES ? ". perf lets only its own user read a recording: use chown." : ""));
    }
    return {path, std::move(file)};
}

Input::Input(std::string name, std::string bytes)
    : name_(std::move(name)), size_(bytes.size()), buffer_(std::move(bytes)), end_(buffer_.size()) {}

Input::Input(std::string name, os::Descriptor file) : name_(std::move(name)), file_(std::move(file)) {
    struct stat status {};
    if (::fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    size_ = status.st_size;
    modified_ = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
}

void Input::fill(size_t count) {
    if (!file_) return;
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
    while (end_ < count) {
        // It grows with what is really there, whatever was asked for.
        if (end_ == buffer_.size()) buffer_.resize(std::max(kBlock, std::min(2 * end_, count)));
        const size_t room = buffer_.size() - end_;
        const ssize_t got = size_ ? ::pread(file_.get(), &buffer_[end_], room, position_ + end_)
                                  : ::read(file_.get(), &buffer_[end_], room);
        if (got == 0) return;
        if (got < 0 && errno != EINTR) throw_errno("cannot read " + name_);
        end_ += std::max<ssize_t>(got, 0);
    }
}

bool Input::skip(uint64_t count) {
    if (size_ && count > end_ - start_) {
        const uint64_t left = *size_ - std::min(*size_, position_);
        seek(position_ + std::min(count, left));
        return count <= left;
    }
    while (count != 0) {
        const size_t step = peek(std::min<uint64_t>(count, kBlock)).size();
        if (step == 0) return false;
        start_ += step;
        position_ += step;
        count -= step;
    }
    return true;
}

void Input::seek(uint64_t position) {
    position_ = std::min(position, size_.value());
    start_ = file_ ? (end_ = 0) : position_;
}

void Input::make_seekable() {
    if (size_) return;
    const os::TemporaryDirectory directory;
    const std::string path = directory / "perf.data";
    os::Descriptor copy(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    ::unlink(path.c_str());
    for (std::string_view block; !(block = peek(kBlock)).empty(); skip(block.size())) {
        if (!copy || !os::write_all(copy.get(), block)) {
            throw Error("cannot copy " + name_ + " to " + path + ": " + errno_text(errno) +
                        ". Name the file in place of piping it, or set TMPDIR.");
        }
    }
    file_ = std::move(copy);
    size_ = position_;
    seek(0);
}

}  // namespace sepia::collector::perf_data
