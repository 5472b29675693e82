// SPDX-License-Identifier: GPL-2.0
/*
 * The three kinds of last branch records: SDM volume 3B, "Last Branch, Call Stack, Interrupt, and
 * Exception Recording" and "Architectural Last Branch Records"; APM volume 2, "Last Branch Stack".
 *
 * Records carry no mark of their task, so they are wiped whenever the CPU changes hands. A
 * hypervisor may refuse any of these registers, so no access here can fault.
 */
#include "branches.h"

#define DEBUG_FREEZE_BRANCHES BIT_ULL(11)

#define TOP_OF_STACK_MSR 0x1c9

/* In the filter of the legacy kind, and in AMD's: what is not recorded. */
#define HIDE_KERNEL BIT_ULL(0)
#define HIDE_USER BIT_ULL(1)
/* In the control of the architectural kind: what is. */
#define SHOW_KERNEL BIT_ULL(1)
#define SHOW_USER BIT_ULL(2)
#define SHOW_EVERY_TYPE GENMASK_ULL(22, 16)

/* Intel has these in the third register of a record, or else in the first. */
#define MISPREDICTED BIT_ULL(63)
#define ABORTED BIT_ULL(61)
#define CYCLES_VALID BIT_ULL(60)
/* AMD has these in the second. */
#define RETIRED BIT_ULL(63)
#define SPOILT BIT_ULL(61) /* erratum 1452 */

/* NMI, or interrupts off, as is all of this file. Returns the register as it was. */
static u64 change_bits(u32 msr, u64 bits, u64 values)
{
	u64 before = sepia_rdmsr(msr);

	if ((before & bits) != (values & bits))
		wrmsrq_safe(msr, (before & ~bits) | (values & bits));
	return before;
}

/* The NMI does not always stop the recording, and kernel code would push out what is there. */
void sepia_branches_hold(const struct sepia_pmu *pmu)
{
	change_bits(pmu->recorder.switch_msr, pmu->recorder.switch_bit, 0);
}

/* This also undoes a debug exception, which turns recording off. */
void sepia_branches_go_on(const struct sepia_recording *recording, const struct sepia_pmu *pmu)
{
	const struct sepia_recorder *recorder = &pmu->recorder;

	if (recorder->frozen_status)
		wrmsrq_safe(pmu->acknowledge_msr, recorder->frozen_status);
	change_bits(recorder->switch_msr, recorder->switch_bit, recorder->switch_bit);
}

/* Reading ends at such a record. */
static void blank(const struct sepia_recorder *recorder, unsigned int index)
{
	wrmsrq_safe(recorder->from_msr + index * recorder->stride, 0);
	if (recorder->kind == SEPIA_BRANCHES_AMD)
		wrmsrq_safe(recorder->to_msr + index * recorder->stride, 0);
}

static void wipe(const struct sepia_recorder *recorder)
{
	if (recorder->depth_msr) {
		wrmsrq_safe(recorder->depth_msr, recorder->depth);
		return;
	}
	for (unsigned int index = 0; index < recorder->depth; index++)
		blank(recorder, index);
}

/* Before another task or another program runs. */
void sepia_branches_forget(const struct sepia_recording *recording, const struct sepia_pmu *pmu)
{
	if (!recording->modes)
		return;
	sepia_branches_hold(pmu);
	wipe(&pmu->recorder);
	sepia_branches_go_on(recording, pmu);
}

static u64 filter_for(const struct sepia_recorder *recorder, u8 modes)
{
	bool user = modes & SEPIA_EVENT_USER, kernel = modes & SEPIA_EVENT_KERNEL;

	if (recorder->kind == SEPIA_BRANCHES_ARCHITECTURAL)
		return SHOW_EVERY_TYPE | (user ? SHOW_USER : 0) | (kernel ? SHOW_KERNEL : 0);
	return (user ? 0 : HIDE_USER) | (kernel ? 0 : HIDE_KERNEL);
}

void sepia_branches_start(struct sepia_recording *recording, const struct sepia_pmu *pmu, u8 modes)
{
	const struct sepia_recorder *recorder = &pmu->recorder;

	/* Without a freeze, the kernel's records would all be of its way to the NMI's handler. */
	recording->modes = recorder->freezes ? modes : modes & SEPIA_EVENT_USER;
	if (!recording->modes)
		return;
	recording->found_switch = change_bits(recorder->switch_msr, recorder->switch_bit, 0);
	recording->found_filter =
		change_bits(recorder->filter_msr, U64_MAX, filter_for(recorder, recording->modes));
	if (recorder->freezes)
		recording->found_debug =
			change_bits(MSR_IA32_DEBUGCTLMSR, DEBUG_FREEZE_BRANCHES, U64_MAX);
	if (recorder->depth_msr)
		recording->found_depth = sepia_rdmsr(recorder->depth_msr);
	wipe(recorder);
	sepia_branches_go_on(recording, pmu);
}

void sepia_branches_stop(struct sepia_recording *recording, const struct sepia_pmu *pmu)
{
	const struct sepia_recorder *recorder = &pmu->recorder;

	if (!recording->modes)
		return;
	recording->modes = 0;
	sepia_branches_hold(pmu);
	if (recorder->freezes)
		change_bits(MSR_IA32_DEBUGCTLMSR, DEBUG_FREEZE_BRANCHES, recording->found_debug);
	if (recorder->frozen_status)
		wrmsrq_safe(pmu->acknowledge_msr, recorder->frozen_status);
	if (recorder->depth_msr && recording->found_depth != recorder->depth)
		wrmsrq_safe(recorder->depth_msr, recording->found_depth);
	change_bits(recorder->filter_msr, U64_MAX, recording->found_filter);
	if (recording->found_switch & recorder->switch_bit)
		change_bits(recorder->switch_msr, recorder->switch_bit, U64_MAX);
}

enum finding {
	FOUND_BRANCH,
	FOUND_NO_BRANCH,
	FOUND_ABORT,
	FOUND_END
};

static enum finding read_record(const struct sepia_recorder *recorder, unsigned int index,
				struct sepia_branch *branch)
{
	u64 from = sepia_rdmsr(recorder->from_msr + index * recorder->stride), to, details;
	bool amd = recorder->kind == SEPIA_BRANCHES_AMD;

	if (!from && !amd)
		return FOUND_END;
	to = sepia_rdmsr(recorder->to_msr + index * recorder->stride);
	if (!from && !to)
		return FOUND_END;
	if (amd && (to & (RETIRED | SPOILT)) != RETIRED)
		return FOUND_NO_BRANCH;
	details = recorder->info_msr ? sepia_rdmsr(recorder->info_msr + index) : from;
	*branch = (struct sepia_branch){ .from = sign_extend64(from, recorder->from_bits - 1),
					 .to = sign_extend64(to, recorder->to_bits - 1) };
	if (recorder->marks_aborts && details & ABORTED)
		return FOUND_ABORT;
	if (recorder->gives & SEPIA_GIVES_PREDICTION)
		branch->flags =
			details & MISPREDICTED ? SEPIA_BRANCH_MISPREDICTED : SEPIA_BRANCH_PREDICTED;
	if (recorder->gives & SEPIA_GIVES_CYCLES &&
	    (recorder->kind != SEPIA_BRANCHES_ARCHITECTURAL || details & CYCLES_VALID))
		branch->cycles = recorder->info_msr ? (u16)details : to >> 48;
	return FOUND_BRANCH;
}

/*
 * The filters go by where a branch ends, so a return to user mode is recorded with the kernel's
 * address. The architectural kind puts all ones in place of an address that is filtered.
 */
static u64 if_visible(u64 address, u8 modes)
{
	u8 mode = (s64)address < 0 ? SEPIA_EVENT_KERNEL : SEPIA_EVENT_USER;

	return modes & mode && address != U64_MAX ? address : 0;
}

/*
 * NMI, with the recording held. Takes the records out, the latest first: the next sample must not
 * join them to those that follow the NMI, nor repeat them if the recording has been stopped.
 */
void sepia_branches_read(const struct sepia_recording *recording, const struct sepia_pmu *pmu,
			 struct sepia_branch_list *list)
{
	const struct sepia_recorder *recorder = &pmu->recorder;
	bool is_ring = recorder->kind == SEPIA_BRANCHES_LEGACY;
	unsigned int latest = is_ring ? sepia_rdmsr(TOP_OF_STACK_MSR) % recorder->depth : 0;

	list->count = 0;
	for (unsigned int age = 0; age < recorder->depth; age++) {
		unsigned int index = is_ring ? (latest - age) & (recorder->depth - 1) : age;
		struct sepia_branch *branch = &list->entries[list->count];
		enum finding finding = read_record(recorder, index, branch);

		if (finding == FOUND_NO_BRANCH)
			continue;
		/* What came before an abort was undone. Haswell repeats it as a plain branch. */
		if (finding == FOUND_ABORT && list->count && branch[-1].from == branch->from)
			list->count--;
		if (finding != FOUND_BRANCH)
			break;
		branch->from = if_visible(branch->from, recording->modes);
		branch->to = if_visible(branch->to, recording->modes);
		/* Those cycles were spent in a mode that is not shown. */
		if (!branch->from)
			branch->cycles = 0;
		list->count++;
	}
	blank(recorder, latest);
}
