// SPDX-License-Identifier: GPL-2.0
/* Event codes are those of Intel's perfmon lists and of AMD's Processor Programming References. */
#include "events.h"

/* SDM volume 3, "Pre-defined Architectural Performance Events" */
const struct event architectural_events[] = {
    {0x3c, 0x00, 0, 0x3ff, SIGNAL_CYCLES},            // UnHalted Core Cycles
    {0xc0, 0x00, 0, 0x3ff, SIGNAL_INSTRUCTIONS},      // Instructions Retired
    {0x3c, 0x01, 0, 0x3ff, SIGNAL_REFERENCE_CYCLES},  // UnHalted Reference Cycles
    {0x2e, 0x4f, 0, 0x3ff, SIGNAL_L2_MISSES},         // LLC Reference
    {0x2e, 0x41, 0, 0x3ff, SIGNAL_LLC_MISSES},        // LLC Misses
    {0xc4, 0x00, 0, 0x3ff, SIGNAL_BRANCHES},          // Branch Instruction Retired
    {0xc5, 0x00, 0, 0x3ff, SIGNAL_BRANCH_MISSES},     // Branch Misses Retired
    {0},
};

/* Common to Skylake, Ice Lake and Golden Cove. */
const struct event big_core_events[] = {
    {0xc2, 0x02, 0, 0xff, SIGNAL_RETIRING},         // UOPS_RETIRED.SLOTS
    {0x9c, 0x01, 0, 0xff, SIGNAL_RAW_FRONTEND},     // IDQ_UOPS_NOT_DELIVERED.CORE
    {0xc3, 0x01, 1, 0xff, SIGNAL_MACHINE_CLEARS},   // MACHINE_CLEARS.COUNT
    {0xa3, 0x04, 4, 0xff, SIGNAL_STALL_CYCLES},     // CYCLE_ACTIVITY.STALLS_TOTAL
    {0xa6, 0x02, 0, 0xff, SIGNAL_ONE_PORT_CYCLES},  // EXE_ACTIVITY.1_PORTS_UTIL
    {0xa6, 0x04, 0, 0xff, SIGNAL_TWO_PORT_CYCLES},  // EXE_ACTIVITY.2_PORTS_UTIL
    {0xc4, 0x04, 0, 0xff, SIGNAL_BRANCHES},         // BR_INST_RETIRED.ALL_BRANCHES_PEBS
    {0xc4, 0x20, 0, 0x3ff, SIGNAL_TAKEN_BRANCHES},  // BR_INST_RETIRED.NEAR_TAKEN
    {0xc5, 0x04, 0, 0xff, SIGNAL_BRANCH_MISSES},    // BR_MISP_RETIRED.ALL_BRANCHES_PEBS
    {0xd0, 0x81, 0, 0x0f, SIGNAL_LOADS},            // MEM_INST_RETIRED.ALL_LOADS
    {0xd0, 0x82, 0, 0x0f, SIGNAL_STORES},           // MEM_INST_RETIRED.ALL_STORES
    {0xd1, 0x01, 0, 0x0f, SIGNAL_L1D_HITS},         // MEM_LOAD_RETIRED.L1_HIT
    {0xd1, 0x08, 0, 0x0f, SIGNAL_L1D_MISSES},       // MEM_LOAD_RETIRED.L1_MISS
    {0xd1, 0x02, 0, 0x0f, SIGNAL_L2_HITS},          // MEM_LOAD_RETIRED.L2_HIT
    {0xd1, 0x10, 0, 0x0f, SIGNAL_L2_MISSES},        // MEM_LOAD_RETIRED.L2_MISS
    {0xd1, 0x04, 0, 0x0f, SIGNAL_LLC_HITS},         // MEM_LOAD_RETIRED.L3_HIT
    {0xd1, 0x20, 0, 0x0f, SIGNAL_LLC_MISSES},       // MEM_LOAD_RETIRED.L3_MISS
    {0x51, 0x01, 0, 0x0f, SIGNAL_L1D_MISSES},       // L1D.REPLACEMENT
    {0x24, 0xe1, 0, 0x0f, SIGNAL_L1D_MISSES},       // L2_RQSTS.ALL_DEMAND_DATA_RD
    {0x24, 0xe4, 0, 0x0f, SIGNAL_L1I_MISSES},       // L2_RQSTS.ALL_CODE_RD
    {0},
};

/* Beside Haswell's. */
const struct event broadwell_events[] = {
    {0xc0, 0x01, 0, 0x0f, SIGNAL_INSTRUCTIONS},  // INST_RETIRED.ALL
    {0},
};

const struct event haswell_events[] = {
    {0xc0, 0x01, 0, 0x02, SIGNAL_INSTRUCTIONS},  // INST_RETIRED.PREC_DIST
    {0x48, 0x01, 0, 0x04, SIGNAL_L1D_MISSES},    // L1D_PEND_MISS.PENDING, with each miss pending for a cycle
    {0xc4, 0x20, 0, 0x0f, SIGNAL_TAKEN_BRANCHES},  // BR_INST_RETIRED.NEAR_TAKEN
    {0xd0, 0x81, 0, 0x0f, SIGNAL_LOADS},           // MEM_UOPS_RETIRED.ALL_LOADS
    {0},
};

const struct event skylake_events[] = {
    {0x0e, 0x01, 0, 0xff, SIGNAL_ISSUED},              // UOPS_ISSUED.ANY
    {0x0d, 0x01, 0, 0xff, SIGNAL_RECOVERY_CYCLES},     // INT_MISC.RECOVERY_CYCLES
    {0x9c, 0x01, 4, 0xff, SIGNAL_EMPTY_FETCH_CYCLES},  // IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV
    {0xa3, 0x14, 20, 0xff, SIGNAL_LOAD_STALL_CYCLES},  // CYCLE_ACTIVITY.STALLS_MEM_ANY
    {0xa6, 0x40, 0, 0xff, SIGNAL_STORE_STALL_CYCLES},  // EXE_ACTIVITY.BOUND_ON_STORES
    {0x79, 0x30, 0, 0xff, SIGNAL_MICROCODE_ISSUED},    // IDQ.MS_UOPS
    {0x83, 0x02, 0, 0xff, SIGNAL_L1I_MISSES},          // ICACHE_64B.IFTAG_MISS
    {0x08, 0x0e, 0, 0xff, SIGNAL_DTLB_MISSES},         // DTLB_LOAD_MISSES.WALK_COMPLETED
    {0x85, 0x0e, 0, 0xff, SIGNAL_ITLB_MISSES},         // ITLB_MISSES.WALK_COMPLETED
    {0},
};

const struct event ice_lake_events[] = {
    {0xa4, 0x01, 0, 0xff, SIGNAL_SLOTS},               // TOPDOWN.SLOTS_P
    {0xa4, 0x02, 0, 0xff, SIGNAL_RAW_BACKEND},         // TOPDOWN.BACKEND_BOUND_SLOTS
    {0x0e, 0x01, 0, 0xff, SIGNAL_ISSUED},              // UOPS_ISSUED.ANY
    {0x0d, 0x01, 0, 0xff, SIGNAL_RECOVERY_CYCLES},     // INT_MISC.RECOVERY_CYCLES
    {0x0d, 0x01, 1, 0xff, SIGNAL_RECOVERIES},          // INT_MISC.CLEARS_COUNT
    {0x0d, 0x10, 0, 0xff, SIGNAL_DROPPED_OPERATIONS},  // INT_MISC.UOP_DROPPING
    {0x9c, 0x01, 5, 0xff, SIGNAL_EMPTY_FETCH_CYCLES},  // IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV
    {0xa3, 0x14, 20, 0xff, SIGNAL_LOAD_STALL_CYCLES},  // CYCLE_ACTIVITY.STALLS_MEM_ANY
    {0xa6, 0x40, 2, 0xff, SIGNAL_STORE_STALL_CYCLES},  // EXE_ACTIVITY.BOUND_ON_STORES
    {0x79, 0x04, 0, 0x0f, SIGNAL_INSTRUCTIONS},        // IDQ.MITE_UOPS
    {0x79, 0x30, 0, 0x0f, SIGNAL_MICROCODE_ISSUED},    // IDQ.MS_UOPS
    {0x83, 0x02, 0, 0x0f, SIGNAL_L1I_MISSES},          // ICACHE_64B.IFTAG_MISS
    {0x08, 0x0e, 0, 0x0f, SIGNAL_DTLB_MISSES},         // DTLB_LOAD_MISSES.WALK_COMPLETED
    {0x85, 0x0e, 0, 0x0f, SIGNAL_ITLB_MISSES},         // ITLB_MISSES.WALK_COMPLETED
    {0},
};

const struct event golden_cove_events[] = {
    {0xa4, 0x01, 0, 0xff, SIGNAL_SLOTS},               // TOPDOWN.SLOTS_P
    {0xa4, 0x02, 0, 0xff, SIGNAL_RAW_BACKEND},         // TOPDOWN.BACKEND_BOUND_SLOTS
    {0xa4, 0x04, 0, 0x01, SIGNAL_BAD_SPECULATION},     // TOPDOWN.BAD_SPEC_SLOTS
    {0xa4, 0x08, 0, 0x01, SIGNAL_MISPREDICT_SLOTS},    // TOPDOWN.BR_MISPREDICT_SLOTS
    {0xa4, 0x10, 0, 0xff, SIGNAL_MEMORY_SLOTS},        // TOPDOWN.MEMORY_BOUND_SLOTS
    {0xc2, 0x01, 0, 0xff, SIGNAL_HEAVY},               // UOPS_RETIRED.HEAVY
    {0xae, 0x01, 0, 0xff, SIGNAL_ISSUED},              // UOPS_ISSUED.ANY
    {0xad, 0x01, 0, 0xff, SIGNAL_RECOVERY_CYCLES},     // INT_MISC.RECOVERY_CYCLES
    {0xad, 0x01, 1, 0xff, SIGNAL_RECOVERIES},          // INT_MISC.CLEARS_COUNT
    {0xad, 0x10, 0, 0xff, SIGNAL_DROPPED_OPERATIONS},  // INT_MISC.UOP_DROPPING
    {0x9c, 0x01, 6, 0xff, SIGNAL_EMPTY_FETCH_CYCLES},  // IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV
    {0x12, 0x0e, 0, 0x0f, SIGNAL_DTLB_MISSES},         // DTLB_LOAD_MISSES.WALK_COMPLETED
    {0x11, 0x0e, 0, 0x0f, SIGNAL_ITLB_MISSES},         // ITLB_MISSES.WALK_COMPLETED
    {0},
};

/* Where it differs from Golden Cove. */
const struct event lion_cove_events[] = {
    {0xa4, 0x10, 0, 0x08, SIGNAL_MEMORY_SLOTS},  // TOPDOWN.MEMORY_BOUND_SLOTS
    {0x48, 0x01, 0, 0x04, SIGNAL_L1D_MISSES},    // L1D_PENDING.LOAD, with each miss pending for a cycle
    {0},
};

const struct event gracemont_events[] = {
    {0xc2, 0x00, 0, 0xff, SIGNAL_RETIRING},          // TOPDOWN_RETIRING.ALL
    {0xc2, 0x01, 0, 0xff, SIGNAL_HEAVY},             // UOPS_RETIRED.MS
    {0x71, 0x00, 0, 0xff, SIGNAL_RAW_FRONTEND},      // TOPDOWN_FE_BOUND.ALL
    {0x71, 0x72, 0, 0xff, SIGNAL_FETCH_LATENCY},     // TOPDOWN_FE_BOUND.FRONTEND_LATENCY
    {0x71, 0x8d, 0, 0xff, SIGNAL_FETCH_BANDWIDTH},   // TOPDOWN_FE_BOUND.FRONTEND_BANDWIDTH
    {0x73, 0x00, 0, 0xff, SIGNAL_BAD_SPECULATION},   // TOPDOWN_BAD_SPECULATION.ALL
    {0x73, 0x03, 0, 0xff, SIGNAL_CLEAR_SLOTS},       // TOPDOWN_BAD_SPECULATION.MACHINE_CLEARS
    {0x73, 0x04, 0, 0xff, SIGNAL_MISPREDICT_SLOTS},  // TOPDOWN_BAD_SPECULATION.MISPREDICT
    {0x74, 0x00, 0, 0xff, SIGNAL_RAW_BACKEND},       // TOPDOWN_BE_BOUND.ALL
    {0x74, 0x01, 0, 0xff, SIGNAL_CORE_SLOTS},        // TOPDOWN_BE_BOUND.ALLOC_RESTRICTIONS
    {0x74, 0x02, 0, 0xff, SIGNAL_MEMORY_SLOTS},      // TOPDOWN_BE_BOUND.MEM_SCHEDULER
    {0xc4, 0xc0, 0, 0xff, SIGNAL_TAKEN_BRANCHES},    // BR_INST_RETIRED.NEAR_TAKEN
    {0xd0, 0x81, 0, 0xff, SIGNAL_LOADS},             // MEM_UOPS_RETIRED.ALL_LOADS
    {0xd0, 0x82, 0, 0xff, SIGNAL_STORES},            // MEM_UOPS_RETIRED.ALL_STORES
    {0x80, 0x03, 0, 0xff, SIGNAL_FETCHES},           // ICACHE.ACCESSES
    {0x80, 0x02, 0, 0xff, SIGNAL_L1I_MISSES},        // ICACHE.MISSES
    {0x08, 0x0e, 0, 0xff, SIGNAL_DTLB_MISSES},       // DTLB_LOAD_MISSES.WALK_COMPLETED
    {0x85, 0x0e, 0, 0xff, SIGNAL_ITLB_MISSES},       // ITLB_MISSES.WALK_COMPLETED
    {0x81, 0x04, 0, 0xff, SIGNAL_ITLB_MISSES},       // ITLB.MISS, which Linux uses here
    {0},
};

const struct event zen_events[] = {
    {0x76, 0x00, 0, 0xff, SIGNAL_CYCLES},              // ls_not_halted_cyc
    {0xc0, 0x00, 0, 0xff, SIGNAL_INSTRUCTIONS},        // ex_ret_instr
    {0xc1, 0x00, 0, 0xff, SIGNAL_RETIRING},            // ex_ret_ops
    {0xc2, 0x00, 0, 0xff, SIGNAL_BRANCHES},            // ex_ret_brn
    {0xc3, 0x00, 0, 0xff, SIGNAL_BRANCH_MISSES},       // ex_ret_brn_misp
    {0xc4, 0x00, 0, 0xff, SIGNAL_TAKEN_BRANCHES},      // ex_ret_brn_tkn
    {0xa9, 0x00, 0, 0xff, SIGNAL_EMPTY_FETCH_CYCLES},  // de_op_queue_empty
    {0x29, 0x01, 0, 0xff, SIGNAL_LOADS},               // ls_dispatch.ld_dispatch
    {0x29, 0x02, 0, 0xff, SIGNAL_STORES},              // ls_dispatch.store_dispatch
    {0x29, 0x07, 0, 0xff, SIGNAL_DATA_ACCESSES},       // ls_dispatch, all kinds
    {0x40, 0x00, 0, 0xff, SIGNAL_DATA_ACCESSES},       // ls_dc_accesses
    {0x60, 0xc8, 0, 0xff, SIGNAL_L1D_MISSES},          // l2_request_g1, from data cache misses
    {0x60, 0xff, 0, 0xff, SIGNAL_L1D_MISSES},          // l2_request_g1.all: Linux's cache-references
    {0x64, 0x09, 0, 0xff, SIGNAL_L2_MISSES},           // l2_cache_req_stat.ic_dc_miss_in_l2: cache-misses
    {0x80, 0x00, 0, 0xff, SIGNAL_FETCHES},             // ic_fw32
    {0x81, 0x00, 0, 0xff, SIGNAL_L1I_MISSES},          // ic_fw32_miss
    {0x45, 0xff, 0, 0xff, SIGNAL_DTLB_MISSES},         // ls_l1_d_tlb_miss.all
    {0x45, 0xf0, 0, 0xff, SIGNAL_DTLB_MISSES},         // ls_l1_d_tlb_miss.all_l2_miss
    {0x85, 0xff, 0, 0xff, SIGNAL_ITLB_MISSES},         // bp_l1_tlb_miss_l2_tlb_miss, as Linux asks
    {0x85, 0x0f, 0, 0xff, SIGNAL_ITLB_MISSES},         // bp_l1_tlb_miss_l2_tlb_miss.all
    {0},
};

const struct event zen4_events[] = {
    {0x120, 0x01, 0, 0xff, SIGNAL_REFERENCE_CYCLES},    // ls_not_halted_p0_cyc.p0_freq_cyc
    {0x1a0, 0x01, 0, 0xff, SIGNAL_RAW_FRONTEND},        // de_no_dispatch_per_slot.no_ops_from_frontend
    {0x1a0, 0x01, 6, 0xff, SIGNAL_EMPTY_FETCH_CYCLES},  // the same, in all six slots
    {0x1a0, 0x1e, 0, 0xff, SIGNAL_RAW_BACKEND},         // de_no_dispatch_per_slot.backend_stalls
    {0xaa, 0x07, 0, 0xff, SIGNAL_DISPATCHED},           // de_src_op_disp.all
    {0x96, 0x00, 0, 0xff, SIGNAL_MACHINE_CLEARS},       // resyncs_or_nc_redirects
    {0xd6, 0x02, 0, 0xff, SIGNAL_BACKEND_CYCLES},       // ex_no_retire.not_complete
    {0xd6, 0xa2, 0, 0xff, SIGNAL_MEMORY_CYCLES},        // ex_no_retire.load_not_complete
    {0x1c2, 0x00, 0, 0xff, SIGNAL_HEAVY},               // ex_ret_ucode_ops
    {0},
};
