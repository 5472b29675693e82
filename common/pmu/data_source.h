// Where a sampled memory access found its data: perf_mem_data_src, decoded.
#pragma once

#include <cstdint>

namespace sepia::pmu {

enum class MemoryLevel : uint8_t {
    l1,
    fill_buffer,  // A line that was on its way to L1 already.
    l2,
    l3,  // Or the cache of a core that shares it.
    dram,
    remote,  // The cache or memory of another socket; on AMD, also another core complex's cache.
    other,   // Unknown, I/O or uncached; for a store, anything but L1.
};
inline constexpr unsigned kMemoryLevels = 7;

struct DataSource {
    bool load = false;
    bool store = false;
    MemoryLevel level = MemoryLevel::other;
    bool modified_elsewhere = false;  // Another core had changed the line, and had to hand it over.
    bool locked = false;
    bool tlb_miss = false;  // It needed a page walk.
};

DataSource decode_data_source(uint64_t bits);

}  // namespace sepia::pmu
