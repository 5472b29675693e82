#include "common/elf/image.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "common/os/error.h"
#include "common/os/files.h"

namespace sepia::elf {
namespace {

Nanoseconds modified_time(const struct stat& status) {
    return static_cast<Nanoseconds>(status.st_mtim.tv_sec) * kSecond +
           static_cast<Nanoseconds>(status.st_mtim.tv_nsec);
}

}  // namespace

Image::Image(os::Descriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
    struct stat status {};
    if (::fstat(file_.get(), &status) != 0) throw_errno("cannot read " + path_);
    if (!S_ISREG(status.st_mode)) throw Error(path_ + " is not a regular file");
    size_ = status.st_size;
    modified_ = modified_time(status);
}

Image::Image(std::string bytes, std::string path, Nanoseconds modified)
    : bytes_(std::move(bytes)), path_(std::move(path)), size_(bytes_.size()), modified_(modified) {}

bool Image::is_deleted() const {
    struct stat status {};
    return file_ && ::fstat(file_.get(), &status) == 0 && status.st_nlink == 0;
}

SharedImage Image::copy_to_memory() const {
    std::string bytes(size_, '\0');
    if (!read(FileOffset{0}, std::as_writable_bytes(std::span(bytes))) || overwritten()) return nullptr;
    return std::make_shared<const Image>(std::move(bytes), path_, modified_);
}

bool Image::overwritten() const {
    if (!file_) return false;
    struct stat status {};
    return ::fstat(file_.get(), &status) != 0 || static_cast<uint64_t>(status.st_size) != size_ ||
           modified_time(status) != modified_;
}

bool Image::read(FileOffset offset, std::span<std::byte> into) const {
    uint64_t position = raw(offset);
    if (position > size_ || into.size() > size_ - position) return false;
    if (!file_) {
        if (!into.empty()) std::memcpy(into.data(), bytes_.data() + position, into.size());
        return true;
    }
    while (!into.empty()) {
        const ssize_t count = ::pread(file_.get(), into.data(), into.size(), position);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return false;
        into = into.subspan(count);
        position += count;
    }
    return true;
}

SharedImage open_image(const std::string& path) {
    // Paths also come from other people's results, and opening a device can have effects.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
    os::Descriptor file = os::open_for_reading(path);
    if (!file) return nullptr;
    try {
        return std::make_shared<const Image>(std::move(file), path);
    } catch (const Error&) {
        return nullptr;
    }
}

}  // namespace sepia::elf
