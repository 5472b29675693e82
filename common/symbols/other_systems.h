// Addresses in the kernel's place that stand for all code of another system.
#pragma once

#include <cstdint>

namespace sepia::symbols {

inline constexpr uint64_t kGuestCode = UINT64_MAX;
inline constexpr uint64_t kHypervisorCode = UINT64_MAX - 1;

// The module that such an address is shown as. Null for any other.
constexpr const char* other_system_at(uint64_t address) {
    return address == kGuestCode ? "[guest]" : address == kHypervisorCode ? "[hypervisor]" : nullptr;
}

}  // namespace sepia::symbols
