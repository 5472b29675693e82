#include "common/os/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include "common/os/files.h"

namespace sepia::os {

Progress::Progress(bool enabled)
    : enabled_(enabled && ::isatty(STDERR_FILENO) != 0), next_update_(now() + 500 * kMillisecond) {}

void Progress::update(std::string_view activity, uint64_t done, uint64_t total) {
    if (!enabled_ || now() < next_update_) return;
    next_update_ = now() + 100 * kMillisecond;
    visible_ = true;
    write_all(STDERR_FILENO,
              fmt::format("\r\033[K{:.70} {}%", activity, total == 0 ? 0 : 100 * done / total));
}

void Progress::clear() {
    if (visible_) write_all(STDERR_FILENO, "\r\033[K");
    visible_ = false;
}

}  // namespace sepia::os
