// Opens /dev/sepia, loading an installed module where that is allowed, or says what stands in the way.
#pragma once

#include <sys/ioctl.h>

#include "collector/plan/plan.h"
#include "common/os/descriptor.h"
#include "driver/sepia_abi.h"

namespace sepia::collector::driver {

struct Device {
    os::Descriptor descriptor;
    sepia_info info{};

    // False, with errno set, on failure.
    template <class Argument>
    bool call(unsigned long command, Argument& argument) const {
        argument.request = {sizeof argument, SEPIA_ABI_VERSION};
        return ::ioctl(descriptor.get(), command, &argument) == 0;
    }
};

// Throws Refusal.
Device open_device(const Plan& plan);

// Throws Refusal where there is none.
void require_pmu();

// Throws Refusal where KVM's guests program the counters themselves, which it arranges with perf alone.
void require_unshared_pmu();

// Whether the collector may load the module and pause the NMI watchdog: SEPIA_AUTOLOAD, and CAP_SYS_MODULE.
bool may_set_up_driver(const Plan& plan);

}  // namespace sepia::collector::driver
