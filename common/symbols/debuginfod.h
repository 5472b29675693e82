// Fetches debug files from the servers in DEBUGINFOD_URLS, within limits of time.
#pragma once

#include <mutex>
#include <string>

#include "common/elf/image.h"

namespace sepia::symbols {

// Any thread may use it. It does nothing unless DEBUGINFOD_URLS is set.
class Debuginfod {
public:
    // Seconds. DEBUGINFOD_TIMEOUT and DEBUGINFOD_MAXTIME replace them; 0 there means no limit.
    static constexpr uint64_t kLongestSilence = 10;
    static constexpr uint64_t kLongestTotal = 60;

    Debuginfod();

    bool enabled() const { return enabled_; }

    // Null where no server has it. After one failure of the servers, they are asked no more.
    elf::SharedImage fetch(const std::string& build_id);

    // What went wrong, with the fix, or empty.
    std::string problem() const;

private:
    void give_up(const std::string& why);

    bool enabled_ = false;
    uint64_t longest_silence_;
    uint64_t longest_total_;
    Nanoseconds start_ = os::now();
    mutable std::mutex mutex_;
    std::string problem_;
};

}  // namespace sepia::symbols
