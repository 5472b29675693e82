#include "analyzer/render/output.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/result/directory.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kBufferSize = 64 * 1024;
constexpr size_t kLeastWidth = 40;

std::string_view environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

Screen screen_of(int descriptor) {
    Screen screen;
    winsize size{};
    if (::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) screen.width = size.ws_col;
    const size_t columns = text::parse_integer<size_t>(environment("COLUMNS")).value_or(0);
    screen.width = std::max(columns != 0 ? columns : screen.width, kLeastWidth);
    screen.colour =
        ::isatty(descriptor) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
    return screen;
}

// By content too, since a part may have any name, or be reached through a link.
bool is_result(const std::string& path) {
    if (os::base_name(path) == result::kPartName) return true;
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    constexpr std::string_view kMagic = "SQLite format 3";
    std::string start(kMagic.size(), '\0');
    return ::read(os::open_for_reading(path).get(), start.data(), start.size()) > 0 && start == kMagic;
}

// Returns errno, or 0. SIGPIPE would cost `collect` the target's exit status.
int write_without_sigpipe(int descriptor, std::string_view bytes) {
    sigset_t pipe_signal;
    sigset_t before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    const int error = os::write_all(descriptor, bytes) ? 0 : errno;
    const timespec no_wait{};
    if (error == EPIPE) sigtimedwait(&pipe_signal, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return error;
}

}  // namespace

Output::Output(int descriptor) : descriptor_(descriptor), screen_(screen_of(descriptor)) {}

Output::Output(const std::string& path) : Output(STDOUT_FILENO) {
    if (path.empty() || path == "-") return;
    if (is_result(path)) {
        throw Error(fmt::format(
            "will not write to {}: it is a result or another database. -o names the output, -r the result.",
            path));
    }
    file_ = os::Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666));
    if (!file_) throw_errno("cannot write " + path);
    descriptor_ = file_.get();
    name_ = path;
    screen_ = screen_of(descriptor_);
}

void Output::write(std::string_view bytes) {
    buffer_ += bytes;
    if (buffer_.size() >= kBufferSize) flush();
}

void Output::flush() {
    if (descriptor_ < 0) return;
    const int error = reader_left_ ? 0 : write_without_sigpipe(descriptor_, buffer_);
    buffer_.clear();
    if (error == EPIPE) {
        reader_left_ = true;
    } else if (error != 0) {
        throw Error(fmt::format("cannot write {}: {}", name_, errno_text(error)));
    }
}

void Output::finish() {
    flush();
    // NFS reports a full disk only when a descriptor is closed.
    if (file_ && ::close(::dup(file_.get())) != 0) throw_errno("cannot write " + name_);
}

}  // namespace sepia::analyzer
