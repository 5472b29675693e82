#include "features/terminal/live/command_output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "analyzer/render/characters.h"
#include "common/os/error.h"
#include "common/text/split.h"
#include "features/terminal/model/workers.h"

namespace sepia::terminal {
namespace {

constexpr int kPipeBytes = 1 << 20;
constexpr size_t kTabWidth = 8;
// After little output it rests, or each short line of a busy command would wake it.
constexpr size_t kLittleOutput = 4096;
constexpr int kRestMilliseconds = 5;

std::string without_tabs(std::string_view line) {
    std::string text;
    for (const char byte : line)
        text.append(byte == '\t' ? kTabWidth - text.size() % kTabWidth : 1, byte == '\t' ? ' ' : byte);
    return text;
}

}  // namespace

CommandOutput::CommandOutput(os::Descriptor pipe)
    : pipe_(std::move(pipe)), finished_(::eventfd(0, EFD_CLOEXEC)) {
    if (!finished_ || ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK) != 0)
        throw_errno("cannot read the command's output");
    ::fcntl(pipe_.get(), F_SETPIPE_SZ, kPipeBytes);  // Room for the time that the screen is suspended.
    reader_ = start_without_signals([this] { read_until_finished(); });
}

void CommandOutput::finish() {
    if (!reader_.joinable()) return;
    ::eventfd_write(finished_.get(), 1);
    reader_.join();
    for (size_t total = 0, more = 1; more != 0 && total < kPipeBytes; total += more) more = read_some();
}

void CommandOutput::read_until_finished() {
    pollfd watched[] = {{finished_.get(), POLLIN, 0}, {pipe_.get(), POLLIN, 0}};
    while (::poll(watched, 2, -1) < 0 || watched[0].revents == 0) {
        const size_t size = read_some();
        if (size == 0 && (watched[1].revents & POLLHUP) != 0) return;
        if (size < kLittleOutput) ::poll(watched, 1, kRestMilliseconds);
    }
}

size_t CommandOutput::read_some() {
    char buffer[kKeptBytes];
    const ssize_t size = ::read(pipe_.get(), buffer, sizeof buffer);
    if (size <= 0) return 0;
    const std::lock_guard lock(mutex_);
    bytes_.append(buffer, size);
    if (bytes_.size() > 4 * kKeptBytes) bytes_.erase(0, bytes_.size() - 2 * kKeptBytes);
    return size;
}

std::vector<std::string> CommandOutput::lines() const {
    std::vector<std::string> lines;
    std::string kept;
    {
        const std::lock_guard lock(mutex_);
        if (bytes_.size() > kKeptBytes) lines.emplace_back("[earlier output is not kept]");
        kept = bytes_.substr(bytes_.size() - std::min(bytes_.size(), kKeptBytes));
    }
    // The first line may be the end of one.
    if (!lines.empty()) kept.erase(0, kept.find('\n') + 1);
    for (const std::string_view line : text::lines(kept))
        lines.push_back(analyzer::printable(without_tabs(line)));
    return lines;
}

}  // namespace sepia::terminal
