#include "collector/backends/driver/watchdog_pause.h"

#include <fcntl.h>

#include "common/os/files.h"

namespace sepia::collector::driver {
namespace {

constexpr const char* kWatchdog = "/proc/sys/kernel/nmi_watchdog";
constexpr const char* kDriverUsers = "/sys/module/sepia/refcnt";

// Started while the driver holds the PMU, the watchdog would read as on, and have no counter.
constexpr const char* kRestoreAtEndOfInput = R"(
    read -r nothing
    while read -r users </sys/module/sepia/refcnt && [ "$users" -gt 0 ]; do sleep 0.1; done
    echo 1 >/proc/sys/kernel/nmi_watchdog)";

}  // namespace

bool watchdog_is_on() {
    return os::read_number(kWatchdog) == 1;
}

WatchdogPause::WatchdogPause() : restorer_(kRestoreAtEndOfInput) {
    if (restorer_) os::write_all(os::Descriptor(::open(kWatchdog, O_WRONLY | O_CLOEXEC)).get(), "0");
}

WatchdogPause::~WatchdogPause() {
    if (os::read_number(kDriverUsers).value_or(0) == 0) restorer_.succeeds();
}

}  // namespace sepia::collector::driver
