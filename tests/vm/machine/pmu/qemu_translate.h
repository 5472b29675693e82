/* SPDX-License-Identifier: GPL-2.0 */
/* Makes every translated block report its length to the model before it runs. */
#ifndef SEPIA_PMU_QEMU_TRANSLATE_H
#define SEPIA_PMU_QEMU_TRANSLATE_H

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

#endif
