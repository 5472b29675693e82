// SPDX-License-Identifier: GPL-2.0
/*
 * SDM volume 3B, "Last Branch, Call Stack, Interrupt, and Exception Recording" and "Architectural Last Branch
 * Records"; APM volume 2, "Last Branch Stack". There is no call-stack mode.
 */
#include <string.h>

#include "options.h"
#include "pmu.h"

enum {
    LBR_SELECT = 0x1c8,
    LBR_TOS = 0x1c9,
    LBR_FROM = 0x680,
    LBR_TO = 0x6c0,
    LBR_INFO = 0xdc0,
    ARCH_INFO = 0x1200,
    ARCH_CONTROL = 0x14ce,
    ARCH_DEPTH = 0x14cf,
    ARCH_FROM = 0x1500,
    ARCH_TO = 0x1600,
};
static const uint32_t amd_select = 0xc000010e;
static const uint32_t amd_control = 0xc000010f;
static const uint32_t amd_records = 0xc0010300; /* from and to in turn */

enum { DEBUG_RECORDS = 1, DEBUG_FREEZES_RECORDS = 1 << 11, ARCH_ENABLE = 1, AMD_ENABLE = 1 << 6 };
enum { SELECT_BITS = 0x1ff, ARCH_CONTROL_BITS = 0x7f0007, LONGEST_CYCLES = 0xffff };

static const uint64_t records_frozen = 1ULL << 58;
static const uint64_t mispredicted = 1ULL << 63;
static const uint64_t cycles_valid = 1ULL << 60;
static const uint64_t amd_retired = 1ULL << 63;

bool branches_claim(uint32_t msr) {
    return msr - LBR_SELECT < 2 || msr - LBR_FROM < MAX_BRANCHES || msr - LBR_TO < MAX_BRANCHES ||
           msr - LBR_INFO < MAX_BRANCHES || msr - ARCH_CONTROL < 2 || msr - ARCH_FROM < MAX_BRANCHES ||
           msr - ARCH_TO < MAX_BRANCHES || msr - ARCH_INFO < MAX_BRANCHES || msr - amd_select < 2 ||
           msr - amd_records < 2 * MAX_BRANCHES;
}

struct branch_register {
    uint64_t* content; /* NULL if this core lacks it */
    uint64_t bits;
};

static struct branch_record* by_age(struct branch_stack* stack, unsigned age) {
    return &stack->records[(stack->top - age) % MAX_BRANCHES];
}

static struct branch_register legacy_register(struct branch_stack* stack, bool has_info, uint32_t msr) {
    if (msr - LBR_FROM < stack->depth) {
        return (struct branch_register){&stack->records[msr - LBR_FROM].from, UINT64_MAX};
    }
    if (msr - LBR_TO < stack->depth) {
        return (struct branch_register){&stack->records[msr - LBR_TO].to, UINT64_MAX};
    }
    if (has_info && msr - LBR_INFO < stack->depth) {
        return (struct branch_register){&stack->records[msr - LBR_INFO].info, 7ULL << 61 | LONGEST_CYCLES};
    }
    if (msr == LBR_TOS) {
        return (struct branch_register){&stack->top, stack->depth - 1};
    }
    return (struct branch_register){msr == LBR_SELECT ? &stack->filter : NULL, SELECT_BITS};
}

static struct branch_register architectural_register(struct branch_stack* stack, uint32_t msr) {
    if (msr - ARCH_FROM < stack->depth) {
        return (struct branch_register){&by_age(stack, msr - ARCH_FROM)->from, UINT64_MAX};
    }
    if (msr - ARCH_TO < stack->depth) {
        return (struct branch_register){&by_age(stack, msr - ARCH_TO)->to, UINT64_MAX};
    }
    if (msr - ARCH_INFO < stack->depth) {
        return (struct branch_register){&by_age(stack, msr - ARCH_INFO)->info,
                                        0xffULL << 56 | LONGEST_CYCLES};
    }
    if (msr == ARCH_DEPTH) {
        return (struct branch_register){&stack->depth, UINT64_MAX};
    }
    return (struct branch_register){msr == ARCH_CONTROL ? &stack->filter : NULL, ARCH_CONTROL_BITS};
}

static struct branch_register amd_register(struct branch_stack* stack, uint32_t msr) {
    const uint32_t offset = msr - amd_records;
    if (offset / 2 < stack->depth) {
        struct branch_record* record = by_age(stack, offset / 2);
        return (struct branch_register){offset % 2 ? &record->to : &record->from, UINT64_MAX};
    }
    if (msr == amd_control) {
        return (struct branch_register){&stack->amd_control, AMD_ENABLE};
    }
    return (struct branch_register){msr == amd_select ? &stack->filter : NULL, SELECT_BITS};
}

static struct branch_register find_register(struct pmu* pmu, uint32_t msr) {
    switch (pmu->core->recorder) {
        case RECORDER_HASWELL:
        case RECORDER_SKYLAKE:
            return legacy_register(&pmu->branches, pmu->core->recorder == RECORDER_SKYLAKE, msr);
        case RECORDER_ARCHITECTURAL:
            return architectural_register(&pmu->branches, msr);
        case RECORDER_AMD:
            return amd_register(&pmu->branches, msr);
        default:
            return (struct branch_register){0};
    }
}

bool branches_read(struct pmu* pmu, uint32_t msr, uint64_t* value) {
    const struct branch_register found = find_register(pmu, msr);
    *value = found.content ? *found.content : 0;
    return found.content;
}

bool branches_write(struct pmu* pmu, uint32_t msr, uint64_t value) {
    const struct branch_register found = find_register(pmu, msr);
    if (!found.content || value & ~found.bits) {
        return false;
    }
    if (msr == ARCH_DEPTH) {
        if (value != 8 && value != 16 && value != 32) {
            return false;
        }
        memset(pmu->branches.records, 0, sizeof pmu->branches.records);
    }
    *found.content = value;
    return true;
}

bool branches_are_enabled(const struct pmu* pmu) {
    switch (pmu->core->recorder) {
        case RECORDER_NONE:
            return false;
        case RECORDER_ARCHITECTURAL:
            return pmu->branches.filter & ARCH_ENABLE;
        case RECORDER_AMD:
            return pmu->branches.amd_control & AMD_ENABLE;
        default:
            return pmu->debug_control & DEBUG_RECORDS;
    }
}

void branches_disable(struct pmu* pmu) {
    pmu->debug_control &= ~(uint64_t)DEBUG_RECORDS;
    if (pmu->core->recorder == RECORDER_ARCHITECTURAL) {
        pmu->branches.filter &= ~(uint64_t)ARCH_ENABLE;
    }
}

void branches_freeze_if_due(struct pmu* pmu) {
    const bool is_due = pmu->branches.freeze_is_due;
    pmu->branches.freeze_is_due = false;
    if (!is_due || !(pmu->debug_control & DEBUG_FREEZES_RECORDS) || pmu->core->recorder == RECORDER_NONE) {
        return;
    }
    if (pmu->core->recorder == RECORDER_HASWELL) {
        branches_disable(pmu);
    } else if (pmu->core->recorder != RECORDER_AMD || !option_is_on(OPTION_NO_BRANCH_FREEZE)) {
        pmu->global_status |= records_frozen;
    }
    pmu->branches.recorded_at = 0;
}

static bool in_kernel(uint64_t address) {
    return (int64_t)address < 0;
}

/* A rule that gives tests known answers, and no likeness to a real predictor. */
static uint64_t prediction(const struct branch* branch) {
    return branch->type == BRANCH_CONDITIONAL && branch->to > branch->from ? mispredicted : 0;
}

static uint64_t cycles_before(const struct branch_stack* stack, const struct branch* branch) {
    const uint64_t instructions = branch->instructions - stack->recorded_at;
    const uint64_t cycles =
        instructions >> 24 ? LONGEST_CYCLES : instructions * branch->cycle_rate >> RATE_SHIFT;
    return !stack->recorded_at ? 0 : cycles < LONGEST_CYCLES ? cycles : LONGEST_CYCLES;
}

/* A branch that leaves or enters a mode that is not recorded has all ones at that end. */
static bool describe_architectural(const struct branch_stack* stack, const struct branch* branch,
                                   struct branch_record* record) {
    static const struct {
        unsigned filter_bit;
        uint64_t code;
    } types[BRANCH_TYPES] = {
        [BRANCH_CONDITIONAL] = {16, 0}, [BRANCH_JUMP] = {17, 2},          [BRANCH_INDIRECT_JUMP] = {18, 1},
        [BRANCH_CALL] = {19, 4},        [BRANCH_INDIRECT_CALL] = {20, 3}, [BRANCH_RETURN] = {21, 5},
        [BRANCH_FAR] = {22, 8},
    };
    const bool shows_from = stack->filter >> (in_kernel(branch->from) ? 1 : 2) & 1;
    const bool shows_to = stack->filter >> (in_kernel(branch->to) ? 1 : 2) & 1;
    *record = (struct branch_record){
        .from = shows_from ? branch->from : UINT64_MAX,
        .to = shows_to ? branch->to : UINT64_MAX,
        .info = prediction(branch) | types[branch->type].code << 56 | cycles_before(stack, branch) |
                (stack->recorded_at ? cycles_valid : 0),
    };
    return (shows_from || shows_to) && stack->filter >> types[branch->type].filter_bit & 1;
}

/* The other kinds filter by where a branch ends, so they give away the address that returns to user mode. */
static bool describe(const struct pmu* pmu, const struct branch* branch, struct branch_record* record) {
    const struct branch_stack* stack = &pmu->branches;
    *record = (struct branch_record){.from = branch->from, .to = branch->to};
    if (pmu->core->recorder == RECORDER_SKYLAKE) {
        record->info = prediction(branch) | cycles_before(stack, branch);
    } else {
        /* With TSX off, as here, Haswell's two flags of transactions are copies of the sign. */
        record->from = (branch->from & ~mispredicted) | prediction(branch);
    }
    if (pmu->core->recorder == RECORDER_AMD) {
        record->to = (branch->to & low_bits(61)) | amd_retired;
    }
    return !(stack->filter >> (in_kernel(branch->to) ? 0 : 1) & 1) &&
           !(stack->filter >> (2 + branch->type) & 1);
}

void branches_record(struct pmu* pmu, const struct branch* branch) {
    struct branch_stack* stack = &pmu->branches;
    const enum recorder recorder = pmu->core->recorder;
    const bool is_legacy = recorder == RECORDER_HASWELL || recorder == RECORDER_SKYLAKE;
    struct branch_record record;
    if (branches_are_enabled(pmu) && !(pmu->global_status & records_frozen) &&
        (recorder == RECORDER_ARCHITECTURAL ? describe_architectural(stack, branch, &record)
                                            : describe(pmu, branch, &record))) {
        stack->top = (stack->top + 1) % (is_legacy ? stack->depth : MAX_BRANCHES);
        stack->records[stack->top] = record;
        stack->recorded_at = branch->instructions;
    }
}
