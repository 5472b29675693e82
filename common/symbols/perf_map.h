// The names that a JIT compiler writes to /tmp/perf-PID.map, one "START SIZE NAME" a line, in hex.
#pragma once

#include <sys/types.h>

#include <optional>
#include <tuple>

#include "common/os/clock.h"
#include "common/os/descriptor.h"
#include "common/symbols/jit_code.h"

namespace sepia::symbols {

class PerfMap {
public:
    static constexpr size_t kLongestLine = 64 << 10;
    static constexpr uint64_t kLargestFile = uint64_t{1} << 30;

    using Entry = JitEntry;

    // The file need not exist yet. It must belong to us, to root or to `owner`.
    PerfMap(std::string path, const os::Descriptor* target_root, std::optional<uid_t> owner);

    // Reads the whole lines that were added, or all of a file that was written anew. True if there were any.
    bool refresh();

    struct News {
        std::vector<Entry> entries;
        bool starts_over = false;  // The file was written anew.
    };

    // As refresh, for a caller that keeps the entries itself.
    News take_news();

    // Of the file as it was last read: when it was changed, by CLOCK_REALTIME, and whether a line is
    // unfinished.
    Nanoseconds changed_at() const { return std::get<2>(version_) * kSecond + std::get<3>(version_); }
    bool ends_within_line() const { return !open_line_.empty(); }

    // Also takes a last line that has no end, for when the writer has gone.
    void finish();

    // The latest entry that covers the address, or null.
    const Entry* find(uint64_t address) const { return code_.find(address).get(); }
    bool is_reused(uint64_t address) const { return code_.is_reused(address); }

    // Why the file is not used, or empty.
    const std::string& problem() const { return problem_; }

private:
    os::Descriptor open_if_changed();
    bool continues(const os::Descriptor& file) const;
    void take(std::string_view bytes);
    void add_line(std::string_view line);

    std::string path_;
    std::string name_;          // From `directory_`.
    os::Descriptor directory_;  // Keeps a container's own /tmp in reach after the container has gone.
    std::optional<uid_t> owner_;
    std::string problem_;
    std::tuple<ino_t, off_t, time_t, long> version_{};
    uint64_t offset_ = 0;
    std::string last_bytes_;  // Before `offset_`.
    std::string open_line_;
    uint64_t lines_added_ = 0;
    JitCode code_;
    std::optional<News> news_;  // During take_news.
};

}  // namespace sepia::symbols
