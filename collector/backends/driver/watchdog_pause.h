// Keeps the NMI watchdog, which holds the PMU, off for the length of one collection.
#pragma once

#include "collector/backends/driver/side_process.h"

namespace sepia::collector::driver {

bool watchdog_is_on();

// The watchdog comes back even if the collector is killed, as soon as no collection needs the PMU.
class WatchdogPause {
public:
    WatchdogPause();
    WatchdogPause(const WatchdogPause&) = delete;
    WatchdogPause& operator=(const WatchdogPause&) = delete;
    ~WatchdogPause();

private:
    SideProcess restorer_;
};

}  // namespace sepia::collector::driver
