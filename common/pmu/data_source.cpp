#include "common/pmu/data_source.h"

#include <linux/perf_event.h>

namespace sepia::pmu {
namespace {

// Headers before Linux 6.1 lack these.
constexpr unsigned kLevelL2MissBuffer = 0x5;
constexpr unsigned kLevelCxl = 0x9;
constexpr unsigned kSnoopPeer = 0x2;

// Kernels since 4.14 number the level, and all of them set the older flags.
MemoryLevel level_of(const perf_mem_data_src& source) {
    const unsigned flags = source.mem_lvl;
    if ((flags & PERF_MEM_LVL_MISS) != 0) return MemoryLevel::other;
    const unsigned far =
        PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2;
    if (source.mem_remote != 0) return MemoryLevel::remote;
    // Zen 1 to 3 cannot tell their own L3 from another cache of the same node, so Linux sets both flags.
    if ((flags & PERF_MEM_LVL_L3) != 0 && (flags & far) == PERF_MEM_LVL_REM_CCE1) return MemoryLevel::l3;
    if ((flags & far) != 0) return MemoryLevel::remote;
    switch (source.mem_lvl_num) {
        case PERF_MEM_LVLNUM_L1:
            return MemoryLevel::l1;
        case PERF_MEM_LVLNUM_LFB:
            return MemoryLevel::fill_buffer;
        case PERF_MEM_LVLNUM_L2:
        case kLevelL2MissBuffer:
            return MemoryLevel::l2;
        case PERF_MEM_LVLNUM_L3:
        case PERF_MEM_LVLNUM_L4:
        case PERF_MEM_LVLNUM_ANY_CACHE:
            return MemoryLevel::l3;
        case PERF_MEM_LVLNUM_RAM:
        case PERF_MEM_LVLNUM_PMEM:
        case kLevelCxl:
            return MemoryLevel::dram;
        default:
            break;
    }
    if ((flags & PERF_MEM_LVL_L1) != 0) return MemoryLevel::l1;
    if ((flags & PERF_MEM_LVL_LFB) != 0) return MemoryLevel::fill_buffer;
    if ((flags & PERF_MEM_LVL_L2) != 0) return MemoryLevel::l2;
    if ((flags & PERF_MEM_LVL_L3) != 0) return MemoryLevel::l3;
    return (flags & PERF_MEM_LVL_LOC_RAM) != 0 ? MemoryLevel::dram : MemoryLevel::other;
}

}  // namespace

DataSource decode_data_source(uint64_t bits) {
    const perf_mem_data_src source{.val = bits};
    return {.load = (source.mem_op & PERF_MEM_OP_LOAD) != 0,
            .store = (source.mem_op & PERF_MEM_OP_STORE) != 0,
            .level = level_of(source),
            .modified_elsewhere =
                (source.mem_snoop & PERF_MEM_SNOOP_HITM) != 0 || (source.mem_snoopx & kSnoopPeer) != 0,
            .locked = (source.mem_lock & PERF_MEM_LOCK_LOCKED) != 0,
            .tlb_miss = (source.mem_dtlb & PERF_MEM_TLB_MISS) != 0};
}

}  // namespace sepia::pmu
