// Sizes the rings and the stack copy to the memory that the kernel lets this user lock.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sepia::collector::perf {

// For each CPU, in bytes.
struct RingSizes {
    uint32_t sample_ring = 0;
    uint32_t task_ring = 0;
    uint32_t stack_copy = 0;
    uint32_t wake_at = 0;  // Half of the sample ring, where the other half lasts a sixteenth of a second.
};

struct RingDemand {
    uint64_t samples_per_second = 0;
    uint32_t stack_copy = 0;
};

// The kernel charges rings first to an allowance for each CPU, which all of a user's processes share, and
// then to the process's RLIMIT_MEMLOCK.
struct LockedMemory {
    uint64_t cpus = 1;
    uint64_t allowance_per_cpu = 0;
    uint64_t process_limit = 0;  // UINT64_MAX for none.
};

// A record's size has 16 bits.
inline constexpr uint32_t kLargestStackCopy = 65528;

// A ring should have room for so many.
inline constexpr uint32_t kCopiesInRing = 16;

LockedMemory locked_memory_here(uint64_t cpus);

// What to try first. Other collectors may have used the allowance, so mapping it can still fail.
RingSizes first_ring_sizes(const RingDemand& demand, const LockedMemory& memory);

// The next to try after that, or nothing.
std::optional<RingSizes> smaller_ring_sizes(const RingSizes& failed, const RingDemand& demand);

// Says what `sizes` gives up of `demand`, or is empty.
std::string describe_shortfall(const RingSizes& sizes, const RingDemand& demand);

}  // namespace sepia::collector::perf
