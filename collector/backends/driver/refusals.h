// The driver's reasons for refusing, in words, each with its fix.
#pragma once

#include "collector/backends/backend.h"
#include "driver/sepia_abi.h"

namespace sepia::collector::driver {

// `event` is the name of the one at refusal.index, for the reasons that concern an event.
Refusal explain(const sepia_refusal& refusal, int error, const std::string& event);

}  // namespace sepia::collector::driver
