// The parts that --continuous writes, one for each interval, named by when it began.
#pragma once

#include <optional>
#include <string>

#include "common/os/clock.h"

namespace sepia::result {

// Such as result-20260131T235959.123Z.db. Names sort by time.
std::string interval_name(Nanoseconds realtime);

// For a file name or a path. Nothing unless it is an interval's.
std::optional<Nanoseconds> interval_start(const std::string& path);

// Until those left, and one more like the newest, fit in `limit` bytes. It keeps the newest, and touches no
// other kind of file.
void remove_oldest_intervals(const std::string& directory, uint64_t limit);

}  // namespace sepia::result
