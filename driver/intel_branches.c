// SPDX-License-Identifier: GPL-2.0
/* Finds out which branch records an Intel CPU has. All of it runs in that CPU's hotplug thread. */
#include "intel.h"

#define LEAF_BRANCH_RECORDS 0x1c
#define FEATURE_ARCHITECTURAL_RECORDS BIT(19)

/* In PERF_CAPABILITIES. Earlier formats are of CPUs before Haswell, and are left to perf. */
enum legacy_format {
	FORMAT_FLAGS_IN_FROM = 4, /* Haswell and Broadwell */
	FORMAT_INFO, /* Skylake to Tiger Lake */
	FORMAT_CYCLES_IN_TO, /* Goldmont */
	FORMAT_INFO_WITHOUT_TSX /* Goldmont Plus and Tremont */
};

static struct sepia_recorder describe_architectural(void)
{
	struct leaf leaf = read_leaf(LEAF_BRANCH_RECORDS, 0);
	const u32 filters = BIT(0) | BIT(1); /* by mode, and by type */

	if ((leaf.ebx & filters) != filters)
		return (struct sepia_recorder){};
	return (struct sepia_recorder){
		.kind = SEPIA_BRANCHES_ARCHITECTURAL,
		.depth = 8 * fls(leaf.eax & (BIT(SEPIA_MAX_BRANCHES / 8) - 1)),
		.gives = (leaf.ecx & BIT(0) ? SEPIA_GIVES_PREDICTION : 0) |
			 (leaf.ecx & BIT(1) ? SEPIA_GIVES_CYCLES : 0),
		.switch_msr = 0x14ce,
		.filter_msr = 0x14ce,
		.depth_msr = 0x14cf,
		.from_msr = 0x1500,
		.to_msr = 0x1600,
		.info_msr = 0x1200,
		.from_bits = 64,
		.to_bits = 64,
		.marks_aborts = true,
	};
}

static struct sepia_recorder describe_legacy(enum legacy_format format)
{
	bool has_info = format == FORMAT_INFO || format == FORMAT_INFO_WITHOUT_TSX;
	/* Without it, Haswell's flags of transactions are copies of the address's sign. */
	bool has_tsx = boot_cpu_has(X86_FEATURE_HLE) || boot_cpu_has(X86_FEATURE_RTM);

	if (format < FORMAT_FLAGS_IN_FROM || format > FORMAT_INFO_WITHOUT_TSX)
		return (struct sepia_recorder){};
	return (struct sepia_recorder){
		.kind = SEPIA_BRANCHES_LEGACY,
		.depth = format == FORMAT_FLAGS_IN_FROM ? 16 : 32,
		.gives = SEPIA_GIVES_PREDICTION |
			 (format == FORMAT_FLAGS_IN_FROM ? 0 : SEPIA_GIVES_CYCLES),
		.switch_msr = MSR_IA32_DEBUGCTLMSR,
		.filter_msr = MSR_LBR_SELECT,
		.from_msr = MSR_LBR_NHM_FROM,
		.to_msr = MSR_LBR_NHM_TO,
		.info_msr = has_info ? MSR_LBR_INFO_0 : 0,
		.from_bits = has_info ? 64 : 61,
		.to_bits = format == FORMAT_CYCLES_IN_TO ? 48 : 64,
		.marks_aborts =
			format == FORMAT_INFO || (format == FORMAT_FLAGS_IN_FROM && has_tsx),
	};
}

void sepia_intel_probe_branches(struct sepia_pmu *pmu, u64 capabilities)
{
	struct sepia_recorder recorder = read_leaf(7, 0).edx & FEATURE_ARCHITECTURAL_RECORDS ?
						 describe_architectural() :
						 describe_legacy(capabilities & 0x3f);

	if (!recorder.depth || !msr_exists(recorder.filter_msr) ||
	    !msr_exists(recorder.from_msr + recorder.depth - 1))
		return;
	recorder.switch_bit = BIT(0);
	recorder.stride = 1;
	recorder.freezes = true;
	recorder.frozen_status = pmu->version >= 4 ? STATUS_BRANCHES_FROZEN : 0;
	pmu->recorder = recorder;
}
