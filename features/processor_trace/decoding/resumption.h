// libipt starts only at a PSB packet, which comes every few KiB. A visit to the vDSO or to generated code
// need not cost all that: the packet that leads back has the address.
#pragma once

#include <functional>
#include <optional>

#include "common/elf/addresses.h"
#include "features/processor_trace/decoding/libipt.h"

namespace sepia::collector::pt {

// Finds the first packet from `failed_at` on that starts tracing or leads to known code, and rewrites what
// lies between the last PSB and it, so that only the time passes there. Returns the offset at
// which a decoder can then start; nothing where the next PSB comes first. `synchronized_at` is any earlier
// PSB.
std::optional<size_t> skip_to_known_code(const pt_config& config, uint64_t synchronized_at,
                                         uint64_t failed_at,
                                         const std::function<bool(RuntimeAddress)>& is_known);

}  // namespace sepia::collector::pt
