/* SPDX-License-Identifier: GPL-2.0 */
/* Makes every translated block report its length to the model before it runs, and its branches. */
#ifndef SEPIA_PMU_QEMU_TRANSLATE_H
#define SEPIA_PMU_QEMU_TRANSLATE_H

#include "branch_type.h"

/* The length is known only at the block's end, where it is written into this operation. */
static __thread TCGOp* pmu_length_operation;

static void pmu_translate_block_start(void) {
    TCGv_i32 length = tcg_temp_new_i32();
    tcg_gen_movi_i32(length, 0);
    pmu_length_operation = tcg_last_op();
    gen_helper_pmu_block(cpu_env, length);
    tcg_temp_free_i32(length);
}

static void pmu_translate_block_end(int instructions) {
    tcg_set_insn_param(pmu_length_operation, 1, tcgv_i32_arg(tcg_constant_i32(instructions)));
}

/* These are macros because QEMU defines what they use further down. Each takes its DisasContext. */
#define PMU_WANTS_BRANCHES(s) ((s)->flags & HF_REPORTS_BRANCHES && CODE64(s))

#define PMU_TRANSLATE_BRANCH(s, to, type)                                              \
    do {                                                                               \
        if (PMU_WANTS_BRANCHES(s)) {                                                   \
            gen_helper_pmu_branch(cpu_env, eip_cur_tl(s), to, tcg_constant_i32(type)); \
        }                                                                              \
    } while (0)

#define PMU_TRANSLATE_RELATIVE(s, distance, type)                 \
    do {                                                          \
        if (PMU_WANTS_BRANCHES(s)) {                              \
            tcg_gen_addi_tl((s)->tmp0, eip_next_tl(s), distance); \
            PMU_TRANSLATE_BRANCH(s, (s)->tmp0, type);             \
        }                                                         \
    } while (0)

/* Around the helper that finds a far branch's target. */
#define PMU_TRANSLATE_FAR_START(s)                    \
    do {                                              \
        if (PMU_WANTS_BRANCHES(s)) {                  \
            tcg_gen_mov_tl((s)->tmp0, eip_cur_tl(s)); \
        }                                             \
    } while (0)

#define PMU_TRANSLATE_FAR_END(s)                                                              \
    do {                                                                                      \
        if (PMU_WANTS_BRANCHES(s)) {                                                          \
            gen_helper_pmu_branch(cpu_env, (s)->tmp0, cpu_eip, tcg_constant_i32(BRANCH_FAR)); \
        }                                                                                     \
    } while (0)

#endif
